// SPDX-License-Identifier: MIT
#include "user/system/socket.hpp"

namespace wirelat {

static_assert(offsetof(sockaddr_in, sin_addr) == offsetof(sockaddr_in6, sin6_flowinfo));

Socket::Socket(const Interface& interface, uint16_t port, SocketKind kind, bool shares)
    : ifindex_(interface.index)
{
    const int type = (kind.tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC;
    if (!kind.ipv4_only)
        fd_ = Descriptor(socket(AF_INET6, type, 0));

    // Low-latency hosts often boot with ipv6.disable=1.
    has_ipv6_ = static_cast<bool>(fd_);
    if (has_ipv6_)
        set_option(fd(), IPPROTO_IPV6, IPV6_V6ONLY, 0, "open a socket to both IP versions");
    else
        fd_ = Descriptor(check(socket(AF_INET, type, 0), "open a socket"));
    set_option(fd(), SOL_SOCKET, SO_BINDTOIFINDEX, static_cast<int>(ifindex_),
               "tie a socket to its interface");
    if (kind.tcp)
        set_option(fd(), SOL_SOCKET, SO_REUSEADDR, 1, "reuse a port that is in TIME_WAIT");
    if (shares)
        set_option(fd(), SOL_SOCKET, SO_REUSEPORT, 1, "share a port between threads");

    sockaddr_in6 local = socket_address({}, port);
    socklen_t size = sizeof local;
    if (bind(fd(), reinterpret_cast<sockaddr*>(&local), size) != 0) {
        const int code = errno;
        const char* protocol = kind.tcp ? "TCP" : "UDP";
        if (code == EADDRINUSE)
            throw Error(code,
                        "{}: {} port {} is in use; stop its owner (see `ss -{}lpn`) or choose "
                        "another port",
                        interface.label, protocol, port, kind.tcp ? 't' : 'u');
        throw Error(code, "{}: cannot bind {} port {}: {}; run as root or choose another port",
                    interface.label, protocol, port, error_text(code));
    }
    check(getsockname(fd(), reinterpret_cast<sockaddr*>(&local), &size), "read a socket's port");
    port_ = ntohs(local.sin6_port);
}

std::vector<Socket> Socket::on_ports(const Interface& interface, uint16_t first, uint32_t count,
                                     SocketKind kind)
{
    constexpr int attempts = 50;
    for (int attempt = 0; attempt < attempts; attempt++) {
        std::vector<Socket> sockets;
        const uint32_t base = sockets.emplace_back(interface, first, kind).port();
        try {
            while (sockets.size() < count && base + sockets.size() <= UINT16_MAX)
                sockets.emplace_back(interface, base + sockets.size(), kind);
        } catch (const Error& error) {
            if (error.code() != EADDRINUSE || first != 0)
                throw;
        }
        if (sockets.size() == count)
            return sockets;
    }
    throw Error(EADDRINUSE, "{}: it has no {} free ports in a row; use fewer", interface.label,
                count);
}

std::vector<Socket> Socket::sharing(const Interface& interface, uint16_t port, uint32_t count,
                                    SocketKind kind)
{
    // The first binds alone, so that a port that another program has is refused.
    std::vector<Socket> sockets;
    port = sockets.emplace_back(interface, port, kind).port();
    if (count > 1)
        set_option(sockets[0].fd(), SOL_SOCKET, SO_REUSEPORT, 1, "share a port between threads");
    while (sockets.size() < count)
        sockets.emplace_back(interface, port, kind, true);
    return sockets;
}

int Socket::connect(const Address& address, uint16_t port) const
{
    const sockaddr_in6 remote = socket_address(address, port);
    return ::connect(fd(), reinterpret_cast<const sockaddr*>(&remote), sizeof remote) == 0 ? 0
                                                                                           : errno;
}

void Socket::join(const Address& group) const
{
    const std::string action = "join the group " + to_text(group);
    if (is_ipv4(group)) {
        const ip_mreqn request{.imr_multiaddr = {group.word[3]},
                               .imr_ifindex = static_cast<int>(ifindex_)};
        check(setsockopt(fd(), IPPROTO_IP, IP_ADD_MEMBERSHIP, &request, sizeof request), action);
    } else {
        ipv6_mreq request{.ipv6mr_interface = ifindex_};
        std::memcpy(&request.ipv6mr_multiaddr, &group, sizeof group);
        check(setsockopt(fd(), IPPROTO_IPV6, IPV6_JOIN_GROUP, &request, sizeof request), action);
    }
}

// Both families keep the port in the same place, and accept a longer structure.
sockaddr_in6 Socket::socket_address(const Address& address, uint16_t port) const
{
    sockaddr_in6 result{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    if (has_ipv6_) {
        std::memcpy(&result.sin6_addr, &address, sizeof address);
        result.sin6_scope_id = ifindex_;
    } else {
        const sockaddr_in ipv4{AF_INET, htons(port), {address.word[3]}};
        std::memcpy(&result, &ipv4, sizeof ipv4);
    }
    return result;
}

} // namespace wirelat
