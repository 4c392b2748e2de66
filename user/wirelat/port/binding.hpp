// SPDX-License-Identifier: MIT
// Moving an 82574L between the kernel's driver and ours.
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

enum class Driver : uint8_t { ours, stock };

/// False if the NIC is there already. Throws if it is no 82574L and so cannot get there.
bool needs_move(const Interface& interface, Driver driver);

/// Returns the new interface, which has the old one's name and configuration. If the driver does
/// not take the NIC, this gives it back to the old driver, and throws.
Interface move_to_driver(const Interface& interface, Driver driver);

} // namespace wirelat
