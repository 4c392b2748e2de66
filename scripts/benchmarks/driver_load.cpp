// SPDX-License-Identifier: MIT
// What the lab's NIC b costs its CPU for each packet, with NIC a as its peer. Prints JSON.
//
// Packets go in bursts, with a sleep after each, and idle time is left out. A frame for nobody is
// discarded by the other NIC at no cost, which isolates the sender. A receiver's cost is what
// addressing the same frames to it adds.
//
//     driver-load native|generic     with zero-copy and native XDP, or copy mode and generic XDP
#include "scripts/benchmarks/bare_socket.hpp"
#include "scripts/benchmarks/program.hpp"
#include "user/system/ethtool.hpp"

#include <arpa/inet.h>
#include <linux/if_link.h>
#include <nlohmann/json.hpp>
#include <sched.h>

#include <fstream>

namespace wirelat {
namespace {

constexpr uint32_t burst = 64;
constexpr uint32_t warm_up_bursts = 20;
constexpr uint32_t bursts = 200;
constexpr uint16_t port = 11111;
constexpr size_t payload_size = 18;
constexpr uint8_t host_a = 1;
constexpr uint8_t host_b = 2;
constexpr uint8_t nobody = 9;

/// Moves into the host's namespace, and returns its NIC.
Interface enter(uint8_t host)
{
    const Descriptor netns(open(host == host_a ? "/run/netns/a" : "/run/netns/b", O_RDONLY));
    check(setns(netns.get(), CLONE_NEWNET), "enter the lab's namespace");
    return find_interface("eth0");
}

Nanos busy_time()
{
    std::ifstream timers("/proc/timer_list");
    for (std::string line; std::getline(timers, line);)
        if (line.find(".idle_sleeptime") != std::string::npos)
            return now() - std::stoll(line.substr(line.find(':') + 1));
    throw Error(ENOENT, "/proc/timer_list shows no idle time");
}

/// Longer than QEMU holds an interrupt back.
void rest()
{
    const timespec span = to_timespec(millisecond / 3);
    nanosleep(&span, nullptr);
}

/// The CPU time for each packet of a step that handles one burst.
template <typename Step>
double cost(Step step)
{
    for (uint32_t n = 0; n < warm_up_bursts; n++)
        step();
    const Nanos before = busy_time();
    const Nanos start = busy_time();
    for (uint32_t n = 0; n < bursts; n++)
        step();
    return static_cast<double>(busy_time() - start - (start - before)) / (bursts * burst);
}

void expect_all(uint64_t count, const char* what)
{
    if (count < uint64_t{warm_up_bursts + bursts} * burst)
        throw Error(EIO, "only {} packets were {}", count, what);
}

class Xsk : public BareSocket {
public:
    Xsk(uint8_t host, bool zero_copy)
        : BareSocket(enter(host), ring_size, zero_copy ? XDP_ZEROCOPY : XDP_COPY)
    {
    }

    /// Makes the frame to send: 60 bytes, of UDP from host a to host b, for this host's MAC.
    void address_to(uint8_t host)
    {
        using Bytes = std::vector<uint8_t>;
        const Bytes ethernet{2, 0, 0, 0, 0, host, 2, 0, 0, 0, 0, host_a, 8, 0};
        const Bytes ip{0x45, 0, 0, 46, 0, 0, 0, 0, 64, IPPROTO_UDP, 0xee, 0x97};
        const Bytes addresses{198, 18, 0, host_a, 198, 18, 0, host_b};
        const Bytes udp{0, 9, port >> 8, port & 0xff, 0, 8 + payload_size, 0, 0};
        uint8_t* end = area.get() + spare_frame;
        for (const Bytes& header : {ethernet, ip, addresses, udp})
            end = std::ranges::copy(header, end).out;
    }

    void send_burst()
    {
        uint32_t slot = 0;
        if (xsk_ring_prod__reserve(&tx, burst, &slot) == 0)
            throw Error(ENOBUFS, "the TX ring does not drain");
        for (uint32_t n = 0; n < burst; n++)
            *xsk_ring_prod__tx_desc(&tx, slot++) = {.addr = spare_frame, .len = ETH_ZLEN};
        xsk_ring_prod__submit(&tx, burst);
        // Copy mode sends only 32 frames a call.
        for (uint32_t n = 0; n < burst && *tx.consumer != *tx.producer; n++)
            kick();
        rest();
        sent += clear_completions();
    }

    void receive_all()
    {
        uint32_t from = 0;
        uint32_t to = 0;
        const uint32_t count = xsk_ring_cons__peek(&rx, ring_size, &from);
        xsk_ring_prod__reserve(&fill, count, &to);
        for (uint32_t n = 0; n < count; n++)
            *xsk_ring_prod__fill_addr(&fill, to++) = xsk_ring_cons__rx_desc(&rx, from++)->addr;
        xsk_ring_prod__submit(&fill, count);
        xsk_ring_cons__release(&rx, count);
        received += count;
    }

    uint64_t sent = 0;
    uint64_t received = 0;

private:
    static constexpr uint32_t ring_size = 1024;
};

/// Calls bind() or connect() with a lab host's address.
void address(decltype(connect) call, const Descriptor& socket, uint8_t host, uint16_t at)
{
    const sockaddr_in name{.sin_family = AF_INET,
                           .sin_port = htons(at),
                           .sin_addr = {htonl(198U << 24 | 18U << 16 | host)}};
    check(call(socket.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name),
          "address a socket");
}

Descriptor open_socket(uint8_t host, int type, uint16_t at)
{
    enter(host);
    Descriptor opened(check(socket(AF_INET, type, 0), "open a socket"));
    const timeval patience{.tv_sec = 5};
    setsockopt(opened.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const int on = 1;
    setsockopt(opened.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    address(bind, opened, host, at);
    return opened;
}

using Results = nlohmann::ordered_json;
using Payload = std::array<char, payload_size>;

void measure_sender(bool native, Results& results)
{
    const double resting = cost(rest);
    Xsk xsk(host_b, native);
    xsk.address_to(nobody);
    results["AF_XDP send"] = cost([&] { xsk.send_burst(); }) - resting;
    expect_all(xsk.sent, "sent over AF_XDP");
}

void measure_receivers(bool native, Results& results)
{
    Xsk peer(host_a, true);
    peer.address_to(nobody);
    const double sending = cost([&] { peer.send_burst(); });
    peer.address_to(host_b);
    const auto receiving = [&](auto drain) {
        return cost([&] {
                   peer.send_burst();
                   drain();
               }) -
               sending;
    };

    {
        const Descriptor udp = open_socket(host_b, SOCK_DGRAM, port);
        uint64_t count = 0;
        results["UDP receive"] = receiving([&] {
            for (Payload data{}; recv(udp.get(), data.data(), data.size(), MSG_DONTWAIT) > 0;)
                count++;
        });
        expect_all(count, "received over UDP");
    }

    BarePrograms programs(false);
    const uint32_t mode = native ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE;
    {
        const Descriptor link = programs.drop_all(enter(host_b), mode);
        results["XDP_DROP"] = receiving([] {});
        expect_all(programs.dropped(), "dropped");
    }

    Xsk xsk(host_b, native);
    const Descriptor link = programs.feed(xsk, enter(host_b), mode);
    results["AF_XDP receive"] = receiving([&] { xsk.receive_all(); });
    expect_all(xsk.received, "received over AF_XDP");
}

void measure_udp(Results& results)
{
    const Descriptor a = open_socket(host_a, SOCK_DGRAM, port);
    const Descriptor b = open_socket(host_b, SOCK_DGRAM, port);
    Payload data{};
    const auto put = [&](const Descriptor& socket) {
        check(send(socket.get(), data.data(), data.size(), 0), "send a datagram");
    };
    const auto pass = [&](const Descriptor& from, const Descriptor& to) {
        put(from);
        check(recv(to.get(), data.data(), data.size(), 0), "receive a datagram");
    };

    address(connect, b, nobody, port);
    results["UDP send"] = cost([&] {
                              for (uint32_t n = 0; n < burst; n++)
                                  put(b);
                              rest();
                          }) -
                          cost(rest);

    address(connect, a, host_b, port);
    address(connect, b, host_a, port);
    results["UDP round trip, with the peer"] = burst * cost([&] {
                                                   pass(a, b);
                                                   pass(b, a);
                                               });
}

/// For each full segment of a bulk transfer.
double tcp_cost(uint8_t from, uint8_t to, uint16_t at)
{
    constexpr size_t segment_size = 1448;
    const Descriptor listener = open_socket(to, SOCK_STREAM, at);
    check(listen(listener.get(), 1), "listen");
    const Descriptor source = open_socket(from, SOCK_STREAM, 0);
    address(connect, source, to, at);
    const Descriptor sink(check(accept(listener.get(), nullptr, nullptr), "accept"));

    std::vector<char> data(burst * segment_size);
    return cost([&] {
        size_t unsent = data.size();
        for (size_t unread = data.size(); unread != 0;) {
            if (unsent != 0)
                unsent -= std::max(0L, send(source.get(), data.data(), unsent, MSG_DONTWAIT));
            unread -= check(recv(sink.get(), data.data(), unread, 0), "receive over TCP");
        }
    });
}

Results measure(bool native)
{
    Results results;
    measure_udp(results);
    results["TCP receive, with the peer"] = tcp_cost(host_a, host_b, port);
    for (const bool tso : {false, true}) {
        set_feature(enter(host_b), "tx-tcp-segmentation", tso);
        results[tso ? "TCP send by TSO, with the peer" : "TCP send, with the peer"] =
            tcp_cost(host_b, host_a, port + tso);
    }
    measure_receivers(native, results);
    measure_sender(native, results);
    return results;
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    using namespace wirelat;
    return run_benchmark(argc, argv, [](Arguments words) {
        const std::string_view mode = words.size() == 1 ? words[0] : "";
        if (mode != "native" && mode != "generic")
            throw Error(EINVAL, "give native or generic");
        fmt::print("{}\n", measure(mode == "native").dump());
    });
}
