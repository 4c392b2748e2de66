// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

/// Throws if a default route or the caller's ssh connection runs through the interface, or
/// through a VLAN, bond or bridge on top of it.
void refuse_if_vital(const Interface& interface);

} // namespace wirelat
