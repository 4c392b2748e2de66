// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"
#include "user/system/netlink.hpp"

namespace wirelat {

/// What in the kernel could filter or rewrite UDP on an interface, and would not see AF_XDP's.
/// Where it cannot tell, it takes a rule to apply.
class Firewall {
public:
    Firewall() = default;
    explicit Firewall(const Interface& interface);

    /// Names something that could apply to a socket, or is empty.
    [[nodiscard]] std::string find_rule(uint16_t port, bool ipv4, bool ipv6) const;

    /// Legacy iptables announces no change, so this needs asking now and then.
    void read_legacy_tables();

private:
    /// For one version of IP, what applies to every port and what to single ones.
    struct Reach {
        std::string all;
        std::map<uint16_t, std::string> ports;
        std::string legacy;
    };

    void read_nftables(const Interface& interface);
    void add(uint8_t family, std::optional<uint16_t> port, const std::string& name);

    Reach ipv4_;
    Reach ipv6_;
};

/// Whether the kernel might encrypt a datagram, or insist that it was.
bool has_ipsec_policy();

} // namespace wirelat
