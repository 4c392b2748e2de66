// SPDX-License-Identifier: MIT
// Between payloads and Ethernet frames. Nothing here calls the kernel.
#pragma once

#include "user/system/interface.hpp"

#include <wirelat.h>

namespace wirelat {

/// Who we are on the wire.
struct Station {
    Mac mac{};
    std::vector<VlanTag> tags; ///< outermost first
    InterfaceAddresses addresses;
    uint16_t port = 0;
    uint8_t group_hops = 1;
    /// On veth, the kernel's own datagrams arrive with the checksum left for a NIC to finish.
    bool accepts_unfinished_checksums = false;
    bool accepts_own_source = false;

    [[nodiscard]] uint32_t link_header_size() const
    {
        return ETH_HLEN + tags.size() * sizeof(wl_vlan_header);
    }
};

inline Address to_address(const uint8_t (&bytes)[sizeof(Address)]) // NOLINT(*-c-arrays)
{
    Address address;
    std::memcpy(&address, bytes, sizeof address);
    return address;
}

wirelat_path make_path(const Address& local, const Address& remote, const uint8_t* next_hop_mac,
                       uint16_t remote_port);

/// Where a packet's frame lies: its headers end where its payload begins.
inline std::span<uint8_t> frame_of(const Station& station, const wirelat_packet& packet)
{
    const bool ipv4 = is_ipv4(to_address(packet.path.remote_address));
    return {packet.data - station.link_header_size() - ip_and_udp_size(ipv4),
            packet.data + packet.length};
}

/// What a sender chooses for one datagram.
struct HeaderFields {
    uint16_t source_port;
    uint16_t ip_id;
    uint8_t hops = 0; ///< 0 is the station's
    uint8_t traffic_class = 0;
    bool may_fragment = false;
};

/// Writes the headers and checksums in front of the payload.
void build_frame(const Station& station, const wirelat_packet& packet, HeaderFields fields);

/// The id that build_frame() gave an IPv4 packet.
uint16_t built_ip_id(const wirelat_packet& packet);

/// Completes a TCP or UDP checksum that the kernel left for a NIC. Other frames stay as they are.
void finish_checksum(std::span<uint8_t> frame);

/// Parses a UDP datagram. False if it is none, or is cut short or damaged.
bool parse_intact(const Station& station, std::span<const uint8_t> frame, wl_headers& datagram);

enum class FrameCheck : uint8_t { good, corrupt, bad_source };

/// Checks a frame as the kernel would. If it is good, `packet` is its payload and the way back.
FrameCheck accept_frame(const Station& station, std::span<uint8_t> frame, wirelat_packet& packet);

} // namespace wirelat
