// SPDX-License-Identifier: MIT
#pragma once

#include "user/tuning/changes.hpp"

namespace wirelat {

/// Has the NIC spread one UDP port's flows over its first `queues` queues, as far as it can.
/// Returns a sentence that says how.
std::string spread_flows(Changes& changes, uint16_t port, uint32_t queues);

} // namespace wirelat
