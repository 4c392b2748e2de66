// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/scope.hpp"
#include "user/system/clock.hpp"

#include <optional>

namespace wirelat {

struct LiveOptions {
    std::optional<Nanos> slower_than;
    std::optional<Nanos> time_limit;
    Filters filters;

    [[nodiscard]] Nanos deadline() const { return time_limit ? now() + *time_limit : never; }
};

/// Shows this host's flows: on the whole screen at a terminal, and otherwise as lines.
void show_flows(const LiveOptions& options);

/// Prints each message that takes longer than `threshold`.
void show_slow_messages(const LiveOptions& options, Nanos threshold);

} // namespace wirelat
