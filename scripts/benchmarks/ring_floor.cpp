// SPDX-License-Identifier: MIT
// The floor: a bare AF_XDP ring loop that bounces a frame without reading it. It shares no packet
// code with libwirelat, and like it does its housekeeping while the frame is away.
//
//     ring-floor IF                      reflects until Ctrl-C
//     ring-floor IF FRAME_BYTES SECONDS  measures, and prints JSON
#include "scripts/benchmarks/bare_socket.hpp"
#include "scripts/benchmarks/program.hpp"
#include "user/measure/distribution.hpp"

#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

constexpr uint32_t ring_size = 512;

class Rings : public BareSocket {
public:
    explicit Rings(const Interface& interface)
        : BareSocket(interface, ring_size, 0), link_(programs_.feed(*this, interface, 0))
    {
    }

    void send(const xdp_desc& frame)
    {
        uint32_t slot = 0;
        xsk_ring_prod__reserve(&tx, 1, &slot);
        *xsk_ring_prod__tx_desc(&tx, slot) = frame;
        xsk_ring_prod__submit(&tx, 1);
        kick();
    }

    /// False after Ctrl-C.
    bool receive(xdp_desc& frame)
    {
        uint32_t slot = 0;
        while (xsk_ring_cons__peek(&rx, 1, &slot) == 0)
            if (stop_requested())
                return false;
        frame = *xsk_ring_cons__rx_desc(&rx, slot);
        xsk_ring_cons__release(&rx, 1);
        return true;
    }

    void give_back(uint64_t address)
    {
        uint32_t slot = 0;
        if (xsk_ring_prod__reserve(&fill, 1, &slot) == 0)
            return;
        *xsk_ring_prod__fill_addr(&fill, slot) = address;
        xsk_ring_prod__submit(&fill, 1);
    }

private:
    BarePrograms programs_{true};
    Descriptor link_;
};

void reflect(const Interface& interface)
{
    Rings rings(interface);
    fmt::print(stderr, "listening\n");
    for (xdp_desc frame{}; rings.receive(frame);) {
        rings.send(frame);
        // In copy mode a frame is free as soon as send() returns.
        rings.clear_completions();
        rings.give_back(frame.addr);
    }
}

void measure(const Interface& interface, uint32_t frame_bytes, Nanos duration)
{
    Rings rings(interface);
    const ethhdr header{.h_dest = {2}, .h_source = {2}, .h_proto = htons(ETH_P_802_EX1)};
    std::memcpy(rings.area.get() + rings.spare_frame, &header, sizeof header);

    constexpr uint64_t warm_up = 1000;
    Histogram round_trips;
    const Nanos end = now() + duration;
    xdp_desc reply{};
    for (uint64_t count = 0;; count++) {
        const Nanos sent = now();
        rings.send({.addr = rings.spare_frame, .len = frame_bytes});
        rings.clear_completions();
        if (count != 0)
            rings.give_back(reply.addr);
        if (!rings.receive(reply) || sent >= end)
            break;
        const Nanos received = now();
        if (count >= warm_up)
            round_trips.add(received - sent);
    }
    fmt::print("{}", json_text({{"rtt_ns", distribution_json(round_trips)}}));
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    return wirelat::run_floor(argc, argv, wirelat::reflect, wirelat::measure);
}
