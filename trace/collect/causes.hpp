// SPDX-License-Identifier: MIT
// Weighs the probes' evidence on a slow message.
#pragma once

#include "bpf/timing.h"
#include "trace/store/slow_message.hpp"

#include <functional>

namespace wirelat {

using CgroupNames = std::function<std::string(uint64_t cgroup)>;
using CauseCounts = std::array<uint64_t, causes.size()>;

std::string text_of(const wl_name& name);

/// Names the cause whose evidence covers the most, if all the evidence covers half of the
/// message's time. The result has no flow yet.
SlowMessage find_cause(const wl_slow& message, const CgroupNames& cgroup_names);

/// A total, and a line for each cause that has any.
std::string describe_causes(const CauseCounts& counts, Nanos threshold);

} // namespace wirelat
