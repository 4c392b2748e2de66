// SPDX-License-Identifier: MIT
#include "user/tuning/flow_steering.hpp"

#include "user/tuning/settings.hpp"

#include <linux/ethtool.h>

#include <bit>

namespace wirelat {
namespace {

/// A sender's flows have consecutive source ports, so their low bits divide them evenly.
bool add_rules(Changes& changes, uint32_t flow_type, uint16_t port, uint32_t queues)
{
    const uint32_t count = std::bit_ceil(queues);
    const auto locations = free_rule_locations(changes.interface(), count);
    if (locations.size() < count)
        return false;
    for (uint32_t bits = 0; bits < count; bits++) {
        const PortRule rule{flow_type, port, count - 1, bits, bits % queues};
        if (!changes.try_set(fmt::format("rule:{}", locations[bits]), rule.text()))
            return false;
    }
    return true;
}

bool hash_ports(Changes& changes, const std::string& name)
{
    const auto fields = read_setting(changes.interface(), name);
    return fields && changes.try_set(
                         name, std::to_string(std::stoull(*fields) | RXH_L4_B_0_1 | RXH_L4_B_2_3));
}

} // namespace

std::string spread_flows(Changes& changes, uint16_t port, uint32_t queues)
{
    // Some NICs have it always on.
    changes.try_set("feature:rx-ntuple-filter", "1");
    const auto spread = [&](uint32_t flow_type, const std::string& hash) {
        if (add_rules(changes, flow_type, port, queues))
            return "by rules on the source port";
        return hash_ports(changes, hash) ? "by a hash of the ports" : "as they come";
    };
    const std::string_view ipv4 = spread(UDP_V4_FLOW, "hash:udp4");
    const std::string_view ipv6 = spread(UDP_V6_FLOW, "hash:udp6");
    if (ipv4 == ipv6)
        return fmt::format("flows go to queues {}", ipv4);
    return fmt::format("IPv4 flows go to queues {}, and IPv6 flows {}", ipv4, ipv6);
}

} // namespace wirelat
