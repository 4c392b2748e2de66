// SPDX-License-Identifier: MIT
// A bare AF_XDP send loop, which sends one ready-made frame over and over, and the counter at which
// every sender is judged.
//
//     send-floor IF                      drops all frames until Ctrl-C, and prints their rate
//     send-floor IF FRAME_BYTES SECONDS  sends
#include "scripts/benchmarks/bare_socket.hpp"
#include "scripts/benchmarks/program.hpp"

#include <linux/if_link.h>

namespace wirelat {
namespace {

void send_frames(const Interface& interface, uint32_t frame_bytes, Nanos duration)
{
    constexpr uint32_t batch = 64;
    BareSocket socket(interface, 512, XDP_COPY);
    const ethhdr header{.h_dest = {2}, .h_source = {2}, .h_proto = htons(ETH_P_802_EX1)};
    std::memcpy(socket.area.get() + socket.spare_frame, &header, sizeof header);

    for (const Nanos end = now() + duration; now() < end;) {
        uint32_t slot = 0;
        const uint32_t count = xsk_ring_prod__reserve(&socket.tx, batch, &slot);
        for (uint32_t frame = 0; frame < count; frame++)
            *xsk_ring_prod__tx_desc(&socket.tx, slot++) = {socket.spare_frame, frame_bytes};
        xsk_ring_prod__submit(&socket.tx, count);
        socket.kick();
        socket.clear_completions();
    }
}

/// Senders start at their leisure, so the rate is taken over the ticks in which frames streamed.
void count_frames(const Interface& interface)
{
    constexpr Nanos tick = 50 * millisecond;
    constexpr uint64_t least_stream = 200;
    BarePrograms programs(false);
    const Descriptor link = programs.drop_all(interface, XDP_FLAGS_DRV_MODE);
    fmt::print(stderr, "listening\n");

    std::vector<std::pair<Nanos, uint64_t>> readings;
    for (uint64_t before = 0; !stop_requested(); sleep_for(tick))
        if (const uint64_t count = programs.dropped();
            count - std::exchange(before, count) > least_stream)
            readings.emplace_back(now(), count);
    if (readings.size() < 3)
        throw Error(ENODATA, "no stream came");
    readings.pop_back();
    fmt::print("{}\n", (readings.back().second - readings[0].second) * second /
                           (readings.back().first - readings[0].first));
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    return wirelat::run_floor(argc, argv, wirelat::count_frames, wirelat::send_frames);
}
