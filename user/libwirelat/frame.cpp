// SPDX-License-Identifier: MIT
#include "user/libwirelat/frame.hpp"

#include "bpf/steering.h"

#include <algorithm>

namespace wirelat {
namespace {

constexpr uint32_t ipv6_version = 6U << 28;
constexpr uint16_t all_ones = 0xffff;

/// The Internet checksum's sum, which is the same in either byte order.
class Sum {
public:
    /// Only the last piece may have an odd length.
    Sum& add(const void* start, size_t size)
    {
        const auto* bytes = static_cast<const uint8_t*>(start);

        // Each 64-bit lane adds two 32-bit words at once, and may wrap. Summing the upper words
        // apart lets us recover the lower ones.
        using Lanes [[gnu::vector_size(16)]] = uint64_t;
        if (size >= 4 * sizeof(Lanes)) {
            Lanes both{};
            Lanes upper{};
            for (; size >= 4 * sizeof(Lanes); size -= 4 * sizeof(Lanes)) {
                const std::array<Lanes, 4> next{take<Lanes>(bytes), take<Lanes>(bytes),
                                                take<Lanes>(bytes), take<Lanes>(bytes)};
                both += (next[0] + next[1]) + (next[2] + next[3]);
                upper += ((next[0] >> 32) + (next[1] >> 32)) + ((next[2] >> 32) + (next[3] >> 32));
            }
            const Lanes sums = both - (upper << 32) + upper;
            total_ += sums[0] + sums[1];
        }
        for (; size >= sizeof(uint32_t); size -= sizeof(uint32_t))
            total_ += take<uint32_t>(bytes);
        if ((size & 2) != 0)
            total_ += take<uint16_t>(bytes);
        if ((size & 1) != 0)
            total_ += htons(*bytes << 8);
        return *this;
    }

    Sum& add(uint32_t network_order)
    {
        total_ += network_order;
        return *this;
    }

    [[nodiscard]] uint16_t folded() const
    {
        uint64_t sum = (total_ & UINT32_MAX) + (total_ >> 32);
        for (int fold = 0; fold < 3; fold++)
            sum = (sum & all_ones) + (sum >> 16);
        return sum;
    }

private:
    template <typename Word>
    static Word take(const uint8_t*& bytes)
    {
        Word word{};
        std::memcpy(&word, bytes, sizeof word);
        bytes += sizeof word;
        return word;
    }

    uint64_t total_ = 0;
};

// The ::ffff: prefix of an IPv4 address adds a one's-complement zero, so one sum serves both.
Sum pseudo_header(const Address& source, const Address& destination, __be16 length,
                  uint8_t protocol = WL_PROTO_UDP)
{
    Sum sum;
    for (int word = 0; word < 4; word++)
        sum.add(source.word[word]).add(destination.word[word]);
    return sum.add(htons(protocol)).add(length);
}

template <typename Field>
void put(uint8_t*& at, const Field& field)
{
    std::memcpy(at, &field, sizeof field);
    at += sizeof field;
}

bool has_good_checksums(const Station& station, const uint8_t* frame, const wl_headers& datagram)
{
    const uint8_t* ip = frame + datagram.ip_offset;
    const uint8_t* udp_start = frame + datagram.payload_offset - sizeof(wl_udp_header);
    wl_udp_header udp{};
    std::memcpy(&udp, udp_start, sizeof udp);

    const bool ipv4 = is_ipv4(datagram.source);
    if (ipv4 && Sum().add(ip, udp_start - ip).folded() != all_ones)
        return false;

    Sum sum = pseudo_header(datagram.source, datagram.destination, udp.length);
    if (udp.checksum == 0)
        return ipv4;
    if (station.accepts_unfinished_checksums && udp.checksum == sum.folded())
        return true;
    return sum.add(udp_start, sizeof udp + datagram.payload_length).folded() == all_ones;
}

/// A reply to any other source would reach many hosts, or none, or come back to us.
bool is_one_peer(const Station& station, const uint8_t* source_mac, const wl_headers& datagram)
{
    const auto among = [&](const std::vector<Address>& addresses) {
        return std::ranges::find(addresses, datagram.source) != addresses.end();
    };
    const bool group_mac = (source_mac[0] & 1) != 0;
    return !group_mac && datagram.source_port != 0 && is_remote_host(datagram.source) &&
           !among(station.addresses.broadcast) &&
           (station.accepts_own_source || !among(station.addresses.own));
}

} // namespace

wirelat_path make_path(const Address& local, const Address& remote, const uint8_t* next_hop_mac,
                       uint16_t remote_port)
{
    wirelat_path path{.remote_port = remote_port};
    std::memcpy(path.local_address, &local, sizeof local);
    std::memcpy(path.remote_address, &remote, sizeof remote);
    std::memcpy(path.next_hop_mac, next_hop_mac, ETH_ALEN);
    return path;
}

void build_frame(const Station& station, const wirelat_packet& packet, HeaderFields fields)
{
    const Address source = to_address(packet.path.local_address);
    const Address destination = to_address(packet.path.remote_address);
    const uint16_t udp_length = sizeof(wl_udp_header) + packet.length;
    const uint8_t usual_hops = is_multicast(destination) ? station.group_hops : WL_HOP_LIMIT;
    const uint8_t hop_limit = fields.hops != 0 ? fields.hops : usual_hops;

    uint8_t* at = frame_of(station, packet).data();
    put(at, packet.path.next_hop_mac);
    put(at, station.mac);
    for (const VlanTag& tag : station.tags) {
        put(at, htons(tag.protocol));
        put(at, htons(tag.id));
    }

    if (is_ipv4(destination)) {
        wl_ipv4_header ip{.version_and_words = WL_IPV4_WITHOUT_OPTIONS,
                          .tos = fields.traffic_class,
                          .length = htons(sizeof ip + udp_length),
                          .id = htons(fields.ip_id),
                          .fragment = htons(fields.may_fragment ? 0 : WL_IPV4_DONT_FRAGMENT),
                          .ttl = hop_limit,
                          .protocol = WL_PROTO_UDP,
                          .source = source.word[3],
                          .destination = destination.word[3]};
        ip.checksum = ~Sum().add(&ip, sizeof ip).folded();
        put(at, htons(ETH_P_IP));
        put(at, ip);
    } else {
        wl_ipv6_header ip{.version_and_flow =
                              htonl(ipv6_version | fields.traffic_class << WL_IPV6_CLASS_SHIFT),
                          .length = htons(udp_length),
                          .protocol = WL_PROTO_UDP,
                          .hop_limit = hop_limit};
        std::memcpy(ip.source, &source, sizeof source);
        std::memcpy(ip.destination, &destination, sizeof destination);
        put(at, htons(ETH_P_IPV6));
        put(at, ip);
    }

    wl_udp_header udp{.source = htons(fields.source_port),
                      .destination = htons(packet.path.remote_port),
                      .length = htons(udp_length)};
    const uint16_t checksum = ~pseudo_header(source, destination, udp.length)
                                   .add(&udp, sizeof udp)
                                   .add(packet.data, packet.length)
                                   .folded();
    udp.checksum = checksum == 0 ? all_ones : checksum; // Zero would mean "none".
    put(at, udp);
}

uint16_t built_ip_id(const wirelat_packet& packet)
{
    wl_ipv4_header ip{};
    std::memcpy(&ip, packet.data - ip_and_udp_size(true), sizeof ip);
    return ntohs(ip.id);
}

void finish_checksum(std::span<uint8_t> frame)
{
    constexpr size_t tcp_checksum_offset = 16;
    if (frame.empty())
        return;
    wl_headers headers;
    const auto parsed = wl_parse_frame(frame.data(), frame.data() + frame.size(), &headers);
    const bool tcp = parsed == WL_PARSE_TCP;
    if (!tcp && parsed != WL_PARSE_UDP)
        return;

    const size_t ip_size = is_ipv4(headers.source)
                               ? (frame[headers.ip_offset] & 0xf) * sizeof(uint32_t)
                               : sizeof(wl_ipv6_header);
    const size_t start = headers.ip_offset + ip_size;
    const size_t end = size_t{headers.payload_offset} + headers.payload_length;
    const size_t field = start + (tcp ? tcp_checksum_offset : offsetof(wl_udp_header, checksum));
    uint16_t checksum = 0;
    if (end > frame.size() || field + sizeof checksum > end)
        return;

    std::memcpy(&checksum, &frame[field], sizeof checksum);
    const Sum pseudo = pseudo_header(headers.source, headers.destination, htons(end - start),
                                     tcp ? WL_PROTO_TCP : WL_PROTO_UDP);
    if (checksum != pseudo.folded() ||
        Sum(pseudo).add(&frame[start], end - start).folded() == all_ones)
        return;
    checksum = ~Sum().add(&frame[start], end - start).folded();
    checksum = checksum == 0 && !tcp ? all_ones : checksum;
    std::memcpy(&frame[field], &checksum, sizeof checksum);
}

bool parse_intact(const Station& station, std::span<const uint8_t> frame, wl_headers& datagram)
{
    return !frame.empty() &&
           wl_parse_frame(frame.data(), frame.data() + frame.size(), &datagram) == WL_PARSE_UDP &&
           size_t{datagram.payload_offset} + datagram.payload_length <= frame.size() &&
           has_good_checksums(station, frame.data(), datagram);
}

FrameCheck accept_frame(const Station& station, std::span<uint8_t> frame, wirelat_packet& packet)
{
    wl_headers datagram;
    if (!parse_intact(station, frame, datagram))
        return FrameCheck::corrupt;

    const uint8_t* source_mac = &frame[offsetof(ethhdr, h_source)];
    if (!is_one_peer(station, source_mac, datagram))
        return FrameCheck::bad_source;

    packet.data = frame.data() + datagram.payload_offset;
    packet.length = datagram.payload_length;
    packet.path =
        make_path(datagram.destination, datagram.source, source_mac, datagram.source_port);
    return FrameCheck::good;
}

} // namespace wirelat
