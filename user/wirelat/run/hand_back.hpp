// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

/// Gives the kernel an IP packet that came by AF_XDP, as if it had just arrived on the interface.
/// False unless it is UDP for `port` on this host, and the kernel took it.
bool hand_back(const Interface& interface, uint16_t port, std::span<const uint8_t> packet);

} // namespace wirelat
