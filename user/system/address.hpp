// SPDX-License-Identifier: MIT
#pragma once

#include "bpf/packet.h"

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

inline bool operator==(const wl_address& left, const wl_address& right)
{
    return wl_address_equal(&left, &right) != 0;
}

namespace wirelat {

using Address = wl_address;
using Mac = std::array<uint8_t, ETH_ALEN>;

inline bool is_ipv4(const Address& address)
{
    return wl_address_is_ipv4(&address) != 0;
}

/// The 4 or 16 bytes that stand for the address in a packet.
inline std::span<const uint8_t> wire_bytes(const Address& address)
{
    const std::span all(reinterpret_cast<const uint8_t*>(&address), sizeof address);
    return is_ipv4(address) ? all.last(sizeof(in_addr)) : all;
}

/// From 4 or 16 bytes in network order.
Address address_from_bytes(const void* bytes, size_t size);

/// Reads a numeric address. Brackets and a %zone are allowed, and ignored.
Address parse_address(std::string_view text);

std::string to_text(const Address& address);
std::string to_text(const Address& address, uint16_t port);

inline bool is_remote_host(const Address& address)
{
    return wl_address_is_remote_host(&address) != 0;
}

/// 0.0.0.0 or ::
inline bool is_wildcard(const Address& address)
{
    return address == Address{} || (is_ipv4(address) && address.word[3] == 0);
}

inline bool is_multicast(const Address& address)
{
    return wl_address_is_multicast(&address) != 0;
}

/// Where a multicast group's frames go.
Mac group_mac(const Address& group);

/// The bytes of IP and UDP header in a datagram.
inline uint32_t ip_and_udp_size(bool ipv4)
{
    return (ipv4 ? sizeof(wl_ipv4_header) : sizeof(wl_ipv6_header)) + sizeof(wl_udp_header);
}

} // namespace wirelat
