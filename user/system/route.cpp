// SPDX-License-Identifier: MIT
#include "user/system/route.hpp"

#include "user/system/clock.hpp"
#include "user/system/error.hpp"
#include "user/system/netlink.hpp"

#include <linux/neighbour.h>

namespace wirelat {
namespace {

uint8_t family_of(const Address& address)
{
    return is_ipv4(address) ? AF_INET : AF_INET6;
}

int ask_route(const Interface& interface, const Address& destination, unsigned flags,
              const NetlinkRequest::Reader& read)
{
    const rtmsg header{.rtm_family = family_of(destination),
                       .rtm_dst_len = static_cast<uint8_t>(wire_bytes(destination).size() * 8),
                       .rtm_flags = flags};
    return NetlinkRequest(RTM_GETROUTE, 0, header)
        .add(RTA_DST, wire_bytes(destination))
        .add(RTA_OIF, interface.index)
        .send(read);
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

Route find_route(const Interface& interface, const Address& destination)
{
    Route route{.next_hop = destination};
    bool other_host = is_remote_host(destination);
    bool has_source = false;
    const auto read = [&](const void* header, const Attributes& attributes) {
        other_host = other_host && static_cast<const rtmsg*>(header)->rtm_type == RTN_UNICAST;
        if (const auto source = attributes.bytes(RTA_PREFSRC); !source.empty()) {
            route.source = address_from_bytes(source.data(), source.size());
            has_source = true;
        }
        if (const auto gateway = attributes.bytes(RTA_GATEWAY); !gateway.empty())
            route.next_hop = address_from_bytes(gateway.data(), gateway.size());
        if (auto via = attributes.bytes(RTA_VIA); !via.empty()) {
            via = via.subspan(sizeof(rtvia));
            route.next_hop = address_from_bytes(via.data(), via.size());
        }
    };

    // Given an interface and no route, IPv4 assumes that the destination is on the link.
    const auto ignore = [](const void*, const Attributes&) {};
    if (other_host && (ask_route(interface, destination, RTM_F_FIB_MATCH, ignore) != 0 ||
                       ask_route(interface, destination, 0, read) != 0))
        throw Error(ENETUNREACH, "{}: no route to {} through it; see `ip route get {}`",
                    interface.label, to_text(destination), to_text(destination));
    if (!other_host)
        throw Error(EINVAL, "{} is this host or a group of hosts; give the address of one peer",
                    to_text(destination));
    if (!has_source)
        throw no_source(interface, destination);
    return route;
}

Address find_group_source(const Interface& interface, const Address& group)
{
    std::optional<Address> found;
    const auto read = [&](const void*, const Attributes& attributes) {
        if (const auto source = attributes.bytes(RTA_PREFSRC); !source.empty())
            found = address_from_bytes(source.data(), source.size());
    };
    if (ask_route(interface, group, 0, read) != 0 || !found)
        throw no_source(interface, group);
    return *found;
}

Mac resolve_neighbour(const Interface& interface, const Address& neighbour)
{
    std::optional<Mac> mac;
    const auto known = [&] {
        // The kernel gives the address only while the entry is valid.
        const auto read = [&](const void*, const Attributes& attributes) {
            if (attributes.bytes(NDA_LLADDR).size() == sizeof(Mac))
                mac = attributes.value<Mac>(NDA_LLADDR);
        };
        return neighbour_request(RTM_GETNEIGH, 0, 0, interface, neighbour).send(read) == 0 && mac;
    };

    if (!known()) {
        const int refusal =
            neighbour_request(RTM_NEWNEIGH, NLM_F_CREATE, NTF_USE, interface, neighbour).send();
        if (refusal != 0)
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
