// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/plan.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

/// The interface that the user named, and the device beneath it that runs XDP.
struct Nic {
    Interface named;
    Interface device; ///< the same, unless `named` is a VLAN
    std::vector<VlanTag> tags;
    InterfaceAddresses addresses;
    NicDetails details;
};

/// Throws unless this process can open a port there.
Nic find_usable_nic(const PortPlan& plan);

} // namespace wirelat
