// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/handles.hpp"
#include "user/system/interface.hpp"
#include "user/system/socket_options.hpp"

namespace wirelat {

struct SocketKind {
    bool tcp = false;
    bool ipv4_only = false; ///< otherwise it also takes IPv6, where the kernel has that
};

/// A kernel socket that is bound to a port on one interface.
class Socket {
public:
    /// Port 0 takes any free port.
    Socket(const Interface& interface, uint16_t port, SocketKind kind = {}, bool shares = false);

    /// `count` sockets on consecutive ports, from `first` or, if that is 0, from anywhere.
    static std::vector<Socket> on_ports(const Interface& interface, uint16_t first, uint32_t count,
                                        SocketKind kind = {});

    /// `count` sockets among which the kernel divides a port's flows. No other program can join.
    static std::vector<Socket> sharing(const Interface& interface, uint16_t port, uint32_t count,
                                       SocketKind kind = {});

    /// Returns an errno value, or 0.
    [[nodiscard]] int connect(const Address& address, uint16_t port) const;
    void join(const Address& group) const;

    [[nodiscard]] int fd() const { return fd_.get(); }
    [[nodiscard]] uint16_t port() const { return port_; }
    [[nodiscard]] bool has_ipv6() const { return has_ipv6_; }

private:
    [[nodiscard]] sockaddr_in6 socket_address(const Address& address, uint16_t port) const;

    Descriptor fd_;
    bool has_ipv6_ = false;
    uint32_t ifindex_;
    uint16_t port_ = 0;
};

/// The address in a sockaddr_in6, or in a sockaddr_in that was written over one.
inline Address address_of(const sockaddr_in6& socket_address)
{
    Address address{};
    if (socket_address.sin6_family == AF_INET6)
        std::memcpy(&address, &socket_address.sin6_addr, sizeof address);
    else
        wl_address_from_ipv4(&address, socket_address.sin6_flowinfo);
    return address;
}

} // namespace wirelat
