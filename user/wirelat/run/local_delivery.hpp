// SPDX-License-Identifier: MIT
#pragma once

#include "user/preload/traits.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

/// Gives the kernel an IP packet that came by AF_XDP, as if it had just arrived on the interface.
/// False unless it is UDP from outside for the socket that is bound to `local`, and the kernel took
/// it.
bool deliver_locally(const Interface& interface, const preload::Endpoint& local,
                     std::span<const uint8_t> packet);

} // namespace wirelat
