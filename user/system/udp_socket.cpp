// SPDX-License-Identifier: MIT
#include "user/system/udp_socket.hpp"

namespace wirelat {

UdpSocket::UdpSocket(const Interface& interface, uint16_t port)
    : fd_(socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0)), has_ipv6_(fd_), ifindex_(interface.index)
{
    // Low-latency hosts often boot with ipv6.disable=1.
    if (has_ipv6_)
        set_option(fd(), IPPROTO_IPV6, IPV6_V6ONLY, 0, "open a socket to both IP versions");
    else
        fd_ = Descriptor(check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a UDP socket"));
    set_option(fd(), SOL_SOCKET, SO_BINDTOIFINDEX, static_cast<int>(ifindex_),
               "tie a socket to its interface");

    sockaddr_in6 local = socket_address({}, port);
    socklen_t size = sizeof local;
    if (bind(fd(), reinterpret_cast<sockaddr*>(&local), size) != 0) {
        const int code = errno;
        if (code == EADDRINUSE)
            throw Error(code,
                        "{}: UDP port {} is in use; stop its owner (see `ss -ulpn`) or choose "
                        "another port",
                        interface.label, port);
        throw Error(code, "{}: cannot bind UDP port {}: {}; run as root or choose another port",
                    interface.label, port, error_text(code));
    }
    check(getsockname(fd(), reinterpret_cast<sockaddr*>(&local), &size), "read a socket's port");
    port_ = ntohs(local.sin6_port);
}

void UdpSocket::connect(const Address& address, uint16_t port) const
{
    const sockaddr_in6 remote = socket_address(address, port);
    check(::connect(fd(), reinterpret_cast<const sockaddr*>(&remote), sizeof remote),
          "connect to " + to_text(address, port));
}

// Both families keep the port in the same place, and accept a longer structure.
sockaddr_in6 UdpSocket::socket_address(const Address& address, uint16_t port) const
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
