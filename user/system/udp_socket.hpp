// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/handles.hpp"
#include "user/system/interface.hpp"
#include "user/system/socket_options.hpp"

namespace wirelat {

/// A kernel UDP socket on one interface, for IPv4 and, where the kernel has it, IPv6.
class UdpSocket {
public:
    /// Port 0 takes any free port.
    UdpSocket(const Interface& interface, uint16_t port);

    void connect(const Address& address, uint16_t port) const;

    [[nodiscard]] int fd() const { return fd_.get(); }
    [[nodiscard]] uint16_t port() const { return port_; }
    [[nodiscard]] bool has_ipv6() const { return has_ipv6_; }

private:
    [[nodiscard]] sockaddr_in6 socket_address(const Address& address, uint16_t port) const;

    Descriptor fd_;
    bool has_ipv6_;
    uint32_t ifindex_;
    uint16_t port_ = 0;
};

} // namespace wirelat
