// SPDX-License-Identifier: MIT
#include "user/system/address.hpp"

#include "user/system/error.hpp"
#include "user/system/text.hpp"

#include <arpa/inet.h>

namespace wirelat {

Address address_from_bytes(const void* bytes, size_t size)
{
    Address address{};
    if (size == sizeof(in_addr)) {
        __be32 ipv4 = 0;
        std::memcpy(&ipv4, bytes, sizeof ipv4);
        wl_address_from_ipv4(&address, ipv4);
    } else {
        std::memcpy(&address, bytes, sizeof address);
    }
    return address;
}

Address parse_address(std::string_view text)
{
    std::string_view bare = trim(text);
    if (bare.starts_with('[') && bare.ends_with(']'))
        bare = bare.substr(1, bare.size() - 2);
    const std::string digits(bare.substr(0, bare.find('%')));

    in6_addr bytes{};
    if (inet_pton(AF_INET, digits.c_str(), &bytes) == 1)
        return address_from_bytes(&bytes, sizeof(in_addr));
    if (inet_pton(AF_INET6, digits.c_str(), &bytes) == 1)
        return address_from_bytes(&bytes, sizeof bytes);
    throw Error(EINVAL,
                "'{}' is not an IP address; give it in numbers and without a port, "
                "as in 198.18.0.2 or 2001:2::2",
                printable(text));
}

std::string to_text(const Address& address)
{
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(is_ipv4(address) ? AF_INET : AF_INET6, wire_bytes(address).data(), text.data(),
              text.size());
    return text.data();
}

std::string to_text(const Address& address, uint16_t port)
{
    return is_ipv4(address) ? fmt::format("{}:{}", to_text(address), port)
                            : fmt::format("[{}]:{}", to_text(address), port);
}

Mac group_mac(const Address& group)
{
    const auto low = wire_bytes(group).last(4);
    if (is_ipv4(group))
        return {0x01, 0x00, 0x5e, static_cast<uint8_t>(low[1] & 0x7f), low[2], low[3]};
    return {0x33, 0x33, low[0], low[1], low[2], low[3]};
}

} // namespace wirelat
