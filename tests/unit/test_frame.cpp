// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "user/libwirelat/frame.hpp"

using namespace wirelat;
using Bytes = std::vector<uint8_t>;

namespace {

const Station receiver{
    .mac = {2, 0, 0, 0, 0, 2},
    .addresses = {.own = {parse_address("198.18.0.2"), parse_address("2001:2::2")},
                  .broadcast = {parse_address("198.18.0.255")}},
    .port = 11111};

Station sender(size_t tags = 0)
{
    return {.mac = {2, 0, 0, 0, 0, 1},
            .tags = std::vector(tags, VlanTag{ETH_P_8021Q, 7}),
            .port = 4000};
}

Bytes frame_from(const Station& station, const char* source, const Bytes& payload)
{
    const Address local = parse_address(source);
    Bytes buffer(WL_MAX_HEADERS + payload.size());
    std::ranges::copy(payload, buffer.begin() + WL_MAX_HEADERS);
    const wirelat_packet packet{.data = buffer.data() + WL_MAX_HEADERS,
                                .length = static_cast<uint32_t>(payload.size()),
                                .path =
                                    make_path(local, receiver.addresses.own[is_ipv4(local) ? 0 : 1],
                                              receiver.mac.data(), receiver.port)};
    build_frame(station, packet, {.source_port = station.port, .ip_id = 0x1234});
    const auto frame = frame_of(station, packet);
    return {frame.begin(), frame.end()};
}

FrameCheck verdict_on(Bytes frame, const Station& station = receiver)
{
    wirelat_packet packet{};
    return accept_frame(station, frame, packet);
}

/// RFC 1071, a byte at a time.
uint16_t plain_sum(std::span<const uint8_t> bytes, uint32_t sum = 0)
{
    for (size_t at = 0; at < bytes.size(); at++)
        sum += at % 2 == 0 ? bytes[at] << 8 : bytes[at];
    while (sum > 0xffff)
        sum = (sum & 0xffff) + (sum >> 16);
    return sum;
}

Bytes random_bytes(Dice& dice, size_t size)
{
    Bytes bytes(size);
    std::ranges::generate(bytes, [&] { return dice.between(0, 255); });
    return bytes;
}

constexpr size_t ipv4_udp_checksum = 40;

} // namespace

TEST_CASE("a built frame has right checksums and reads back")
{
    Dice dice;
    for (int trial = 0; trial < 2000; trial++) {
        const bool ipv4 = dice.one_in(2);
        const char* source = ipv4 ? "198.18.0.1" : "2001:2::1";
        const Station station = sender(dice.between(0, 2));
        const Bytes payload = random_bytes(dice, dice.between(0, 1472));
        Bytes frame = frame_from(station, source, payload);

        const auto ip = std::span(frame).subspan(station.link_header_size());
        const auto udp = ip.subspan(ipv4 ? 20 : 40);
        const auto addresses = ipv4 ? ip.subspan(12, 8) : ip.subspan(8, 32);
        REQUIRE(plain_sum(udp, plain_sum(addresses) + 17 + udp.size()) == 0xffff);
        REQUIRE((!ipv4 || plain_sum(ip.first(20)) == 0xffff));

        frame.resize(frame.size() + dice.between(0, 18), 0xee); // Ethernet padding
        wirelat_packet packet{};
        REQUIRE(accept_frame(receiver, frame, packet) == FrameCheck::good);
        REQUIRE(Bytes(packet.data, packet.data + packet.length) == payload);
        REQUIRE(to_text(to_address(packet.path.remote_address)) == source);
        REQUIRE(packet.path.remote_port == station.port);
        REQUIRE(std::ranges::equal(packet.path.next_hop_mac, station.mac));
    }
}

TEST_CASE("a flipped bit or a missing byte is never delivered")
{
    Dice dice;
    const Bytes frame = frame_from(sender(), "198.18.0.1", random_bytes(dice, 101));
    for (size_t bit = size_t{12} * 8; bit < frame.size() * 8; bit++) {
        Bytes damaged = frame;
        damaged[bit / 8] ^= 1 << bit % 8;
        REQUIRE(verdict_on(damaged) == FrameCheck::corrupt);
    }
    for (size_t size = 0; size < frame.size(); size++)
        REQUIRE(verdict_on({frame.data(), frame.data() + size}) == FrameCheck::corrupt);
}

TEST_CASE("the parser stays within any frame")
{
    Dice dice;
    for (int trial = 0; trial < 50'000; trial++) {
        Bytes frame = frame_from(sender(dice.between(0, 2)),
                                 dice.one_in(2) ? "198.18.0.1" : "2001:2::1", Bytes(60));
        for (int change = 0; change < 3; change++)
            frame[dice.between(12, 70)] = dice.between(0, 255);
        frame.resize(dice.between(0, frame.size()));

        wl_headers datagram{};
        if (wl_parse_frame(frame.data(), frame.data() + frame.size(), &datagram) != WL_PARSE_OTHER)
            REQUIRE(datagram.payload_offset <= std::min(frame.size(), WL_MAX_HEADERS));
    }
}

TEST_CASE("checksums may be missing only where the kernel would allow it")
{
    Bytes frame = frame_from(sender(), "198.18.0.1", {1, 2, 3});
    frame[ipv4_udp_checksum] = frame[ipv4_udp_checksum + 1] = 0;
    CHECK(verdict_on(frame) == FrameCheck::good);

    const uint16_t unfinished = plain_sum(std::span(frame).subspan(26, 8), 17 + 11);
    frame[ipv4_udp_checksum] = unfinished >> 8;
    frame[ipv4_udp_checksum + 1] = unfinished;
    Station on_veth = receiver;
    on_veth.accepts_unfinished_checksums = true;
    CHECK(verdict_on(frame) == FrameCheck::corrupt);
    CHECK(verdict_on(frame, on_veth) == FrameCheck::good);

    frame = frame_from(sender(), "2001:2::1", {1, 2, 3});
    frame[ipv4_udp_checksum + 20] = frame[ipv4_udp_checksum + 21] = 0;
    CHECK(verdict_on(frame) == FrameCheck::corrupt);
}

TEST_CASE("a source that is not one other host is refused")
{
    for (const char* source : {"255.255.255.255", "198.18.0.255", "224.0.0.1", "0.0.0.0",
                               "127.0.0.1", "198.18.0.2", "ff02::1", "::", "::1", "2001:2::2"})
        CHECK(verdict_on(frame_from(sender(), source, {1})) == FrameCheck::bad_source);

    Station station = sender();
    station.mac.fill(0xff);
    CHECK(verdict_on(frame_from(station, "198.18.0.1", {1})) == FrameCheck::bad_source);
    station = sender();
    station.port = 0;
    CHECK(verdict_on(frame_from(station, "198.18.0.1", {1})) == FrameCheck::bad_source);
}

TEST_CASE("only a checksum that was left for a NIC is finished")
{
    Dice dice;
    for (int round = 0; round < 500; round++) {
        const bool ipv4 = dice.one_in(2);
        const Bytes whole = frame_from(sender(), ipv4 ? "198.18.0.1" : "2001:2::1",
                                       random_bytes(dice, dice.between(0, 300)));
        const size_t udp = ipv4 ? 34 : 54;
        const uint16_t seed = plain_sum(std::span(whole).subspan(ipv4 ? 26 : 22, ipv4 ? 8 : 32),
                                        17 + whole.size() - udp);
        Bytes frame = whole;
        frame[udp + 6] = seed >> 8;
        frame[udp + 7] = seed;
        finish_checksum(frame);
        REQUIRE(frame == whole);

        frame[udp] ^= 1;
        const Bytes damaged = frame;
        finish_checksum(frame);
        REQUIRE(frame == damaged);
    }
}
