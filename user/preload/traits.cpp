// SPDX-License-Identifier: MIT
#include "user/preload/traits.hpp"

#include "user/system/socket_options.hpp"

#include <fcntl.h>
#include <netinet/ip.h>
#include <poll.h>

namespace wirelat::preload {
namespace {

Effect effect_of_socket_option(int option)
{
    switch (option) {
    case SO_BROADCAST:
    case SO_BUSY_POLL:
    case SO_DEBUG:
    case SO_KEEPALIVE:
    case SO_LINGER:
    case SO_OOBINLINE:
    case SO_RCVBUF:
    case SO_RCVBUFFORCE:
    case SO_RCVLOWAT:
    case SO_SNDBUF:
    case SO_SNDBUFFORCE:
    case SO_SNDTIMEO:
        return Effect::none;
    case SO_RCVTIMEO:
        return Effect::timeout;
    case SO_TIMESTAMP:
    case SO_TIMESTAMPNS:
        return Effect::headers;
    case SO_BINDTODEVICE:
    case SO_BINDTOIFINDEX:
    case SO_REUSEADDR:
    case SO_REUSEPORT:
        return Effect::delivery;
    default:
        return Effect::unsupported;
    }
}

Effect effect_of_ipv4_option(int option)
{
    switch (option) {
    case IP_FREEBIND:
        return Effect::none;
    case IP_MTU_DISCOVER:
    case IP_MULTICAST_IF:
    case IP_MULTICAST_LOOP:
    case IP_MULTICAST_TTL:
    case IP_PKTINFO:
    case IP_RECVERR:
    case IP_RECVTOS:
    case IP_RECVTTL:
    case IP_TOS:
    case IP_TTL:
        return Effect::headers;
    case IP_BLOCK_SOURCE:
    case IP_DROP_MEMBERSHIP:
    case IP_DROP_SOURCE_MEMBERSHIP:
    case IP_MSFILTER:
    case IP_MULTICAST_ALL:
    case IP_UNBLOCK_SOURCE:
        return Effect::delivery;
    case IP_ADD_MEMBERSHIP:
    case IP_ADD_SOURCE_MEMBERSHIP:
        return Effect::membership;
    default:
        return Effect::unsupported;
    }
}

Effect effect_of_ipv6_option(int option)
{
    switch (option) {
    // Packets with extension headers go by the kernel, and so do those over the MTU.
    case IPV6_DONTFRAG:
    case IPV6_MTU_DISCOVER:
    case IPV6_RECVDSTOPTS:
    case IPV6_RECVHOPOPTS:
    case IPV6_RECVRTHDR:
        return Effect::none;
    case IPV6_MULTICAST_HOPS:
    case IPV6_MULTICAST_IF:
    case IPV6_MULTICAST_LOOP:
    case IPV6_RECVERR:
    case IPV6_RECVHOPLIMIT:
    case IPV6_RECVPKTINFO:
    case IPV6_RECVTCLASS:
    case IPV6_TCLASS:
    case IPV6_UNICAST_HOPS:
        return Effect::headers;
    case IPV6_LEAVE_GROUP:
    case IPV6_MULTICAST_ALL:
    case IPV6_V6ONLY:
        return Effect::delivery;
    case IPV6_JOIN_GROUP:
        return Effect::membership;
    default:
        return Effect::unsupported;
    }
}

template <auto read_name>
std::optional<Endpoint> endpoint_of(int fd)
{
    sockaddr_in6 name{};
    socklen_t size = sizeof name;
    if (read_name(fd, reinterpret_cast<sockaddr*>(&name), &size) != 0)
        return std::nullopt;
    return read_endpoint(&name, size);
}

} // namespace

std::optional<Endpoint> read_endpoint(const void* name, socklen_t size)
{
    sockaddr_in ipv4{};
    sockaddr_in6 ipv6{};
    if (size < sizeof ipv4 || size > sizeof(sockaddr_storage))
        return std::nullopt;

    std::memcpy(&ipv4, name, sizeof ipv4);
    Endpoint endpoint{.port = ntohs(ipv4.sin_port)};
    if (ipv4.sin_family == AF_INET) {
        wl_address_from_ipv4(&endpoint.address, ipv4.sin_addr.s_addr);
        return endpoint;
    }
    if (ipv4.sin_family != AF_INET6 || size < sizeof ipv6)
        return std::nullopt;

    std::memcpy(&ipv6, name, sizeof ipv6);
    std::memcpy(&endpoint.address, &ipv6.sin6_addr, sizeof endpoint.address);
    if (IN6_IS_ADDR_LINKLOCAL(&ipv6.sin6_addr) || IN6_IS_ADDR_MC_LINKLOCAL(&ipv6.sin6_addr) ||
        IN6_IS_ADDR_MC_NODELOCAL(&ipv6.sin6_addr))
        endpoint.scope = ipv6.sin6_scope_id;
    return endpoint;
}

Effect effect_of(int level, int option)
{
    if (level == SOL_SOCKET)
        return effect_of_socket_option(option);
    if (level != IPPROTO_IP && level != IPPROTO_IPV6)
        return Effect::unsupported;
    if (option == MCAST_JOIN_GROUP || option == MCAST_JOIN_SOURCE_GROUP)
        return Effect::membership;
    if (option > MCAST_JOIN_GROUP && option <= MCAST_MSFILTER)
        return Effect::delivery;
    return level == IPPROTO_IP ? effect_of_ipv4_option(option) : effect_of_ipv6_option(option);
}

void Choices::note(int level, int option, const void* value, socklen_t size)
{
    int number = 0;
    std::memcpy(&number, value, size < sizeof number ? 0 : sizeof number);
    if (level == IPPROTO_IP && option == IP_TTL)
        sets_ipv4_hops = number != -1;
    if (level == IPPROTO_IPV6 && option == IPV6_UNICAST_HOPS)
        sets_ipv6_hops = number != -1;
    if (level == IPPROTO_IP && option == IP_MULTICAST_IF) {
        ip_mreqn request{};
        std::memcpy(&request, value, size < sizeof request ? 0 : sizeof request);
        ipv4_group_ifindex = request.imr_ifindex;
    }
}

Traits::Traits(int fd, int family, const Choices& choices)
    : local(endpoint_of<getsockname>(fd).value_or(Endpoint{})), peer(endpoint_of<getpeername>(fd))
{
    const auto of_socket = [&](int option) { return get_option<int>(fd, SOL_SOCKET, option); };
    const auto of_ipv4 = [&](int option) { return get_option<int>(fd, IPPROTO_IP, option); };
    const auto of_ipv6 = [&](int option) {
        return family == AF_INET6 ? get_option<int>(fd, IPPROTO_IPV6, option) : 0;
    };

    ifindex = of_socket(SO_BINDTOIFINDEX);
    has_ipv4 = of_ipv6(IPV6_V6ONLY) == 0;
    const int discovery = of_ipv4(IP_MTU_DISCOVER);
    may_fragment = discovery == IP_PMTUDISC_DONT || discovery > IP_PMTUDISC_PROBE;

    // An error that waits outlasts the connection or the option that let it in.
    pollfd errors{.fd = fd};
    hears_errors = peer || of_ipv4(IP_RECVERR) != 0 || of_ipv6(IPV6_RECVERR) != 0 ||
                   (poll(&errors, 1, 0) > 0 && (errors.revents & POLLERR) != 0);
    if (of_socket(SO_TIMESTAMPNS) != 0)
        timestamp_type = SCM_TIMESTAMPNS;
    else if (of_socket(SO_TIMESTAMP) != 0)
        timestamp_type = SCM_TIMESTAMP;
    ipv4_group_source = of_ipv4(IP_MULTICAST_IF);
    const bool is_balanced = of_socket(SO_REUSEPORT) != 0;
    is_exclusive = !is_balanced && of_socket(SO_REUSEADDR) == 0;
    notices_twins = is_exclusive || (!is_balanced && family == AF_INET && !peer && ifindex == 0);

    // Another process that held the socket may have chosen the hops, and then only the value tells.
    const auto hops_of = [](bool is_set, int hops) {
        return static_cast<uint8_t>(is_set || hops != IPDEFTTL ? hops : 0);
    };
    const int ipv6_hops = of_ipv6(IPV6_UNICAST_HOPS);
    has_no_ipv6_hops = ipv6_hops == 0;

    ipv4 = {.hops = hops_of(choices.sets_ipv4_hops, of_ipv4(IP_TTL)),
            .traffic_class = static_cast<uint8_t>(of_ipv4(IP_TOS)),
            .group_hops = static_cast<uint8_t>(of_ipv4(IP_MULTICAST_TTL)),
            // An IPv6 socket's own option counts for IPv4 groups too.
            .loops_groups = of_ipv4(IP_MULTICAST_LOOP) != 0 || of_ipv6(IPV6_MULTICAST_LOOP) != 0,
            .group_ifindex = choices.ipv4_group_ifindex,
            .reports_destination = of_ipv4(IP_PKTINFO) != 0,
            .reports_hops = of_ipv4(IP_RECVTTL) != 0,
            .reports_class = of_ipv4(IP_RECVTOS) != 0};
    ipv6 = {.hops = hops_of(choices.sets_ipv6_hops, ipv6_hops),
            .traffic_class = static_cast<uint8_t>(of_ipv6(IPV6_TCLASS)),
            .group_hops = static_cast<uint8_t>(of_ipv6(IPV6_MULTICAST_HOPS)),
            .loops_groups = of_ipv6(IPV6_MULTICAST_LOOP) != 0,
            .group_ifindex = static_cast<uint32_t>(of_ipv6(IPV6_MULTICAST_IF)),
            .reports_destination = of_ipv6(IPV6_RECVPKTINFO) != 0,
            .reports_hops = of_ipv6(IPV6_RECVHOPLIMIT) != 0,
            .reports_class = of_ipv6(IPV6_RECVTCLASS) != 0};
}

Nanos read_receive_timeout(int fd)
{
    if ((fcntl(fd, F_GETFL) & O_NONBLOCK) != 0)
        return 0;
    const auto timeout = get_option<timeval>(fd, SOL_SOCKET, SO_RCVTIMEO);
    const Nanos span = to_nanos({timeout.tv_sec, timeout.tv_usec * microsecond});
    return span == 0 ? never : span;
}

} // namespace wirelat::preload
