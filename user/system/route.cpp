// SPDX-License-Identifier: MIT
#include "user/system/route.hpp"

#include "user/system/clock.hpp"
#include "user/system/error.hpp"
#include "user/system/netlink.hpp"

#include <linux/fib_rules.h>
#include <linux/neighbour.h>

namespace wirelat {
namespace {

uint8_t family_of(const Address& address)
{
    return is_ipv4(address) ? AF_INET : AF_INET6;
}

NetlinkRequest neighbour_request(uint16_t type, uint16_t flags, uint8_t neighbour_flags,
                                 const Interface& interface, const Address& neighbour)
{
    const ndmsg header{.ndm_family = family_of(neighbour),
                       .ndm_ifindex = static_cast<int>(interface.index),
                       .ndm_flags = neighbour_flags};
    return NetlinkRequest(type, flags, header).add(NDA_DST, wire_bytes(neighbour));
}

Error no_source(const Interface& interface, const Address& destination)
{
    return {EADDRNOTAVAIL, "{}: no address from which to reach {}; add one with `ip address`",
            interface.label, to_text(destination)};
}

} // namespace

std::optional<RouteAnswer> look_up_route(const RouteQuery& query, unsigned flags)
{
    RouteAnswer route{.next_hop = query.destination};
    const auto read = [&](const void* header, const Attributes& attributes) {
        route.type = static_cast<const rtmsg*>(header)->rtm_type;
        route.ifindex = attributes.value<uint32_t>(RTA_OIF);
        if (const auto source = attributes.bytes(RTA_PREFSRC); !route.source && !source.empty())
            route.source = address_from_bytes(source.data(), source.size());
        if (const auto gateway = attributes.bytes(RTA_GATEWAY); !gateway.empty())
            route.next_hop = address_from_bytes(gateway.data(), gateway.size());
        if (auto via = attributes.bytes(RTA_VIA); !via.empty()) {
            via = via.subspan(sizeof(rtvia));
            route.next_hop = address_from_bytes(via.data(), via.size());
        }
        const Attributes metrics = attributes.nested(RTA_METRICS);
        route.mtu = metrics.value<uint32_t>(RTAX_MTU);
        route.hops = metrics.value<uint32_t>(RTAX_HOPLIMIT);
        route.is_tunnelled = !attributes.bytes(RTA_ENCAP).empty();
    };

    const bool has_source = query.source != Address{};
    const auto bits = static_cast<uint8_t>(wire_bytes(query.destination).size() * 8);
    NetlinkRequest request(RTM_GETROUTE, 0,
                           rtmsg{.rtm_family = family_of(query.destination),
                                 .rtm_dst_len = bits,
                                 .rtm_src_len = has_source ? bits : uint8_t{0},
                                 .rtm_tos = static_cast<uint8_t>(query.traffic_class),
                                 .rtm_flags = flags});
    request.add(RTA_DST, wire_bytes(query.destination)).add(RTA_OIF, query.ifindex);
    if (has_source) {
        request.add(RTA_SRC, wire_bytes(query.source));
        route.source = query.source;
    }
    return request.send(read) == 0 ? std::optional(route) : std::nullopt;
}

bool has_rules_by_socket()
{
    bool found = false;
    const auto read = [&](const void*, const Attributes& rule) {
        for (const int selector : {FRA_SPORT_RANGE, FRA_DPORT_RANGE, FRA_IP_PROTO, FRA_UID_RANGE})
            found = found || !rule.bytes(selector).empty();
    };
    const int refusal = NetlinkRequest(RTM_GETRULE, NLM_F_DUMP, fib_rule_hdr{}).send(read);
    return found || (refusal != 0 && refusal != EOPNOTSUPP);
}

Neighbour look_up_neighbour(const Interface& interface, const Address& neighbour)
{
    Neighbour found;
    const auto read = [&](const void* header, const Attributes& attributes) {
        if (attributes.bytes(NDA_LLADDR).size() == sizeof(Mac))
            found.mac = attributes.value<Mac>(NDA_LLADDR);
        found.is_stale = static_cast<const ndmsg*>(header)->ndm_state == NUD_STALE;
    };
    const int refusal = neighbour_request(RTM_GETNEIGH, 0, 0, interface, neighbour).send(read);
    return refusal == 0 ? found : Neighbour{};
}

int use_neighbour(const Interface& interface, const Address& neighbour)
{
    return neighbour_request(RTM_NEWNEIGH, NLM_F_CREATE, NTF_USE, interface, neighbour).send();
}

Route find_route(const Interface& interface, const Address& destination)
{
    const RouteQuery query{.destination = destination, .ifindex = interface.index};
    const auto route = look_up_route(query);

    // Given an interface and no route, IPv4 assumes that the destination is on the link.
    if (is_remote_host(destination) && (!route || !look_up_route(query, RTM_F_FIB_MATCH)))
        throw Error(ENETUNREACH, "{}: no route to {} through it; see `ip route get {}`",
                    interface.label, to_text(destination), to_text(destination));
    if (!is_remote_host(destination) || !route || route->type != RTN_UNICAST)
        throw Error(EINVAL, "{} is this host or a group of hosts; give the address of one peer",
                    to_text(destination));
    if (!route->source)
        throw no_source(interface, destination);
    return {.source = *route->source, .next_hop = route->next_hop};
}

Address find_group_source(const Interface& interface, const Address& group)
{
    const auto route = look_up_route({.destination = group, .ifindex = interface.index});
    if (!route || !route->source)
        throw no_source(interface, group);
    return *route->source;
}

Mac resolve_neighbour(const Interface& interface, const Address& neighbour)
{
    std::optional<Mac> mac;
    const auto known = [&] {
        mac = look_up_neighbour(interface, neighbour).mac;
        return mac.has_value();
    };

    if (!known()) {
        if (const int refusal = use_neighbour(interface, neighbour))
            throw Error(refusal, "{}: cannot look for {} on the link: {}", interface.label,
                        to_text(neighbour), error_text(refusal));
        wait_until(3 * second, known);
    }
    if (!mac)
        throw Error(EHOSTUNREACH,
                    "{}: {} does not answer {}; check the address and that the host is up",
                    interface.label, to_text(neighbour),
                    is_ipv4(neighbour) ? "ARP" : "neighbour discovery");
    return *mac;
}

} // namespace wirelat
