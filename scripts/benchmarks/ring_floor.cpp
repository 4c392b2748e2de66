// SPDX-License-Identifier: MIT
// The floor: a bare AF_XDP ring loop that bounces a frame without reading it. It shares no packet
// code with libwirelat, and like it does its housekeeping while the frame is away.
//
//     ring-floor IF                      reflects until Ctrl-C
//     ring-floor IF FRAME_BYTES SECONDS  measures, and prints JSON
#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"
#include "user/system/handles.hpp"
#include "user/system/interface.hpp"
#include "user/system/process.hpp"

#include <bpf/bpf.h>
#include <nlohmann/json.hpp>
#include <ring_floor.skel.h>
#include <xdp/xsk.h>

#include <cstdio>

namespace wirelat {
namespace {

constexpr uint32_t ring_size = 512;
constexpr uint32_t frame_size = 2048;

class Rings {
public:
    /// Lies after the frames that are used for receiving.
    static constexpr uint64_t spare_frame = uint64_t{ring_size} * frame_size;

    explicit Rings(const Interface& interface)
    {
        const xsk_umem_config umem_config{ring_size, ring_size, frame_size};
        xsk_umem* umem = nullptr;
        check(xsk_umem__create(&umem, area.get(), area_size, &fill_, &completion_, &umem_config),
              "create a UMEM");
        umem_.reset(umem);
        for (uint64_t frame = 0; frame < ring_size; frame++)
            give_back(frame * frame_size);

        const xsk_socket_config config{.rx_size = ring_size,
                                       .tx_size = ring_size,
                                       .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                       .bind_flags = XDP_USE_NEED_WAKEUP};
        xsk_socket* socket = nullptr;
        wait_until(2 * second, [&] {
            return xsk_socket__create(&socket, interface.name.c_str(), 0, umem, &rx_, &tx_,
                                      &config) == 0;
        });
        socket_.reset(socket);
        fd_ = check(xsk_socket__fd(socket), "bind an AF_XDP socket");

        check(program_ ? 0 : -1, "load the XDP program");
        check(xsk_socket__update_xskmap(socket, bpf_map__fd(program_->maps.sockets)),
              "fill the XSKMAP");
        link_ =
            Descriptor(check(bpf_link_create(bpf_program__fd(program_->progs.ring_floor),
                                             static_cast<int>(interface.index), BPF_XDP, nullptr),
                             "attach the XDP program"));
    }

    void send(const xdp_desc& frame)
    {
        uint32_t slot = 0;
        xsk_ring_prod__reserve(&tx_, 1, &slot);
        *xsk_ring_prod__tx_desc(&tx_, slot) = frame;
        xsk_ring_prod__submit(&tx_, 1);
        sendto(fd_, nullptr, 0, MSG_DONTWAIT, nullptr, 0);
    }

    /// False after Ctrl-C.
    bool receive(xdp_desc& frame)
    {
        uint32_t slot = 0;
        while (xsk_ring_cons__peek(&rx_, 1, &slot) == 0)
            if (stop_requested())
                return false;
        frame = *xsk_ring_cons__rx_desc(&rx_, slot);
        xsk_ring_cons__release(&rx_, 1);
        return true;
    }

    void give_back(uint64_t address)
    {
        uint32_t slot = 0;
        if (xsk_ring_prod__reserve(&fill_, 1, &slot) == 0)
            return;
        *xsk_ring_prod__fill_addr(&fill_, slot) = address;
        xsk_ring_prod__submit(&fill_, 1);
    }

    /// In copy mode a frame is free as soon as send() returns, so completions only need clearing.
    void clear_completions()
    {
        uint32_t slot = 0;
        xsk_ring_cons__release(&completion_, xsk_ring_cons__peek(&completion_, ring_size, &slot));
    }

    static constexpr size_t area_size = spare_frame + 2 * size_t{frame_size};
    Mapping<uint8_t> area = map_memory<uint8_t>(area_size);

private:
    xsk_ring_prod fill_{};
    xsk_ring_cons completion_{};
    xsk_ring_cons rx_{};
    xsk_ring_prod tx_{};
    Owned<xsk_umem, xsk_umem__delete> umem_;
    Owned<xsk_socket, xsk_socket__delete> socket_;
    Owned<ring_floor_bpf, ring_floor_bpf__destroy> program_{ring_floor_bpf__open_and_load()};
    Descriptor link_;
    int fd_ = -1;
};

void reflect(Rings& rings)
{
    fmt::print(stderr, "listening\n");
    for (xdp_desc frame{}; rings.receive(frame);) {
        rings.send(frame);
        rings.clear_completions();
        rings.give_back(frame.addr);
    }
}

void measure(Rings& rings, uint32_t frame_bytes, Nanos duration)
{
    const ethhdr header{.h_dest = {2}, .h_source = {2}, .h_proto = htons(ETH_P_802_EX1)};
    std::memcpy(rings.area.get() + Rings::spare_frame, &header, sizeof header);

    constexpr uint64_t warm_up = 1000;
    Histogram round_trips;
    const Nanos end = now() + duration;
    xdp_desc reply{};
    for (uint64_t count = 0;; count++) {
        const Nanos sent = now();
        rings.send({.addr = Rings::spare_frame, .len = frame_bytes});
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
    using namespace wirelat;
    try {
        if (argc != 2 && argc != 4)
            throw Error(EINVAL, "usage: ring-floor IF [FRAME_BYTES SECONDS]");
        catch_stop_signals();
        Rings rings(find_interface(argv[1]));
        if (argc == 2)
            reflect(rings);
        else
            measure(rings, parse_count(argv[2], ETH_HLEN, ETH_FRAME_LEN),
                    parse_duration(argv[3], second));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "ring-floor: %s\n", error.what());
        return 1;
    }
}
