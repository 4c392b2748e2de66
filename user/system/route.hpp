// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

struct Route {
    Address source;
    Address next_hop;
};

/// What a socket asks of the routing tables. Zero leaves a choice to them.
struct RouteQuery {
    Address destination;
    Address source;
    uint32_t ifindex;
    uint32_t traffic_class;

    bool operator==(const RouteQuery&) const = default;
};

struct RouteAnswer {
    uint8_t type = 0; ///< an RTN_ constant
    uint32_t ifindex = 0;
    std::optional<Address> source;
    Address next_hop;
    uint32_t mtu = 0;  ///< 0 is the interface's
    uint32_t hops = 0; ///< 0 is the host's default
    bool is_tunnelled = false;
};

/// Nothing if there is no route. `flags` are RTM_F_ constants.
std::optional<RouteAnswer> look_up_route(const RouteQuery& query, unsigned flags = 0);

/// Whether a rule picks routes by port, protocol or user, which a RouteQuery does not give.
bool has_rules_by_socket();

struct Neighbour {
    std::optional<Mac> mac; ///< while the entry is valid
    bool is_stale = false;
};

Neighbour look_up_neighbour(const Interface& interface, const Address& neighbour);

/// Has the kernel do what it would before sending: ask for a missing address, or check an old one.
/// Returns an errno value, or 0.
int use_neighbour(const Interface& interface, const Address& neighbour);

/// The kernel's route to one other host through this interface.
Route find_route(const Interface& interface, const Address& destination);

/// The address from which this interface sends to a multicast group.
Address find_group_source(const Interface& interface, const Address& group);

/// A neighbour's MAC address. If the kernel has none it is made to ask, which takes up to 3 s.
Mac resolve_neighbour(const Interface& interface, const Address& neighbour);

} // namespace wirelat
