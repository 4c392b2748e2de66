// SPDX-License-Identifier: MIT
#pragma once

#include "user/measure/units.hpp"
#include "user/system/interface.hpp"

#include <algorithm>

namespace wirelat {

/// How much of the line a message takes, with its headers, padding, check sequence, preamble and
/// the gap after it.
class Wire {
public:
    enum class Carrier : uint8_t { frames, udp, tcp };

    /// `line_bits` is the link's speed, or 0 if that is unknown.
    Wire(const Interface& interface, Carrier carrier, double line_bits);

    /// On TCP it has a fraction, since the messages of a segment share its headers.
    [[nodiscard]] double bytes(uint32_t length, bool ipv4) const
    {
        const uint32_t ip = ipv4 ? sizeof(wl_ipv4_header) : sizeof(wl_ipv6_header);
        if (carrier_ == Carrier::tcp)
            return static_cast<double>(length) * (mtu_ + link_header_ + framing) /
                   (mtu_ - ip - tcp_header);
        if (carrier_ == Carrier::udp)
            length += link_header_ + ip + sizeof(wl_udp_header);
        return std::max<uint32_t>(length, ETH_ZLEN) + framing;
    }

    /// In messages a second, for messages that take `mean_bytes` of the line.
    [[nodiscard]] double per_second(const Rate& rate, double mean_bytes) const;

    /// The mean of bytes() over a range of lengths.
    [[nodiscard]] double mean_bytes(uint32_t least, uint32_t most, bool ipv4) const;

    [[nodiscard]] double line_bits() const { return line_bits_; }

private:
    static constexpr uint32_t framing = ETH_FCS_LEN + 8 + 12;

    /// With time stamps. A stream is taken to fill its segments.
    static constexpr uint32_t tcp_header = 32;

    Carrier carrier_;
    uint32_t link_header_;
    uint32_t mtu_;
    double line_bits_;
};

} // namespace wirelat
