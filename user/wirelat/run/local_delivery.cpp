// SPDX-License-Identifier: MIT
#include "user/wirelat/run/local_delivery.hpp"

#include "user/libwirelat/frame.hpp"
#include "user/system/handles.hpp"
#include "user/system/route.hpp"
#include "user/system/socket_options.hpp"

#include <linux/rtnetlink.h>

#include <algorithm>

namespace wirelat {
namespace {

constexpr uint32_t loopback_index = 1;

bool is_this_host(const Address& address)
{
    const auto route = look_up_route({.destination = address});
    return is_remote_host(address) && route && route->type == RTN_LOCAL;
}

template <typename Name>
bool send_raw(const Descriptor& socket, std::span<const uint8_t> packet, const Name& name)
{
    return sendto(socket.get(), packet.data(), packet.size(), 0,
                  reinterpret_cast<const sockaddr*>(&name), sizeof name) >= 0;
}

} // namespace

bool deliver_locally(const Interface& interface, const preload::Endpoint& local,
                     std::span<const uint8_t> packet)
{
    const bool ipv4 = !packet.empty() && packet[0] == WL_IPV4_WITHOUT_OPTIONS;
    const ethhdr ethernet{.h_proto = htons(ipv4 ? ETH_P_IP : ETH_P_IPV6)};
    std::vector<uint8_t> frame(sizeof ethernet + packet.size());
    std::memcpy(frame.data(), &ethernet, sizeof ethernet);
    const std::span ip = std::span(frame).subspan(sizeof ethernet);
    std::ranges::copy(packet, ip.begin());

    wl_headers datagram;
    finish_checksum(frame);
    if (!parse_intact({}, frame, datagram) || datagram.destination_port != local.port ||
        (!is_wildcard(local.address) && datagram.destination != local.address) ||
        !is_remote_host(datagram.source))
        return false;

    const Address& destination = datagram.destination;
    const auto own = list_addresses(interface).own;
    const bool is_own = std::ranges::find(own, destination) != own.end();
    if (is_multicast(destination)) {
        // With no hops left, it goes to this host's members alone.
        ip[ipv4 ? offsetof(wl_ipv4_header, ttl) : offsetof(wl_ipv6_header, hop_limit)] = 0;
    } else if ((!is_own && !is_this_host(destination)) || !find_interface(loopback_index).up) {
        return false;
    }

    const Descriptor raw(socket(ipv4 ? AF_INET : AF_INET6, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW));
    if (raw.get() < 0)
        return false;
    if (ipv4) {
        const ip_mreqn way{.imr_ifindex = static_cast<int>(interface.index)};
        setsockopt(raw.get(), IPPROTO_IP, IP_MULTICAST_IF, &way, sizeof way);

        // A membership may be for one source, and the kernel goes by the socket's.
        const sockaddr_in source{.sin_family = AF_INET, .sin_addr = {datagram.source.word[3]}};
        if (is_multicast(destination)) {
            set_option(raw.get(), IPPROTO_IP, IP_TRANSPARENT, 1, "send from another address");
            check(bind(raw.get(), reinterpret_cast<const sockaddr*>(&source), sizeof source),
                  "send from another address");
        }
        return send_raw(raw, ip,
                        sockaddr_in{.sin_family = AF_INET, .sin_addr = {destination.word[3]}});
    }
    setsockopt(raw.get(), IPPROTO_IPV6, IPV6_MULTICAST_IF, &interface.index,
               sizeof interface.index);
    sockaddr_in6 name{.sin6_family = AF_INET6, .sin6_scope_id = interface.index};
    std::memcpy(&name.sin6_addr, &destination, sizeof destination);
    return send_raw(raw, ip, name);
}

} // namespace wirelat
