// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

struct Route {
    Address source;
    Address next_hop;
};

/// The kernel's route to one other host through this interface.
Route find_route(const Interface& interface, const Address& destination);

/// The address from which this interface sends to a multicast group.
Address find_group_source(const Interface& interface, const Address& group);

/// A neighbour's MAC address. If the kernel has none it is made to ask, which takes up to 3 s.
Mac resolve_neighbour(const Interface& interface, const Address& neighbour);

} // namespace wirelat
