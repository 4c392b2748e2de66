// SPDX-License-Identifier: MIT
// An AF_XDP socket and an XDP program as libxdp and libbpf give them, with none of libwirelat.
#pragma once

#include "user/system/clock.hpp"
#include "user/system/handles.hpp"
#include "user/system/interface.hpp"

#include <bare_socket.skel.h>
#include <bpf/bpf.h>
#include <xdp/xsk.h>

namespace wirelat {

/// Bound to queue 0, with a full fill ring.
class BareSocket {
public:
    static constexpr uint32_t frame_size = 2048;

    /// `mode` is XDP_ZEROCOPY, XDP_COPY, or 0 for the best that the driver has.
    BareSocket(const Interface& interface, uint32_t ring_size, uint16_t mode)
        : spare_frame(uint64_t{ring_size} * frame_size),
          area(map_memory<uint8_t>(spare_frame + spare_size))
    {
        const xsk_umem_config umem_config{ring_size, ring_size, frame_size};
        xsk_umem* umem = nullptr;
        check(xsk_umem__create(&umem, area.get(), spare_frame + spare_size, &fill, &completion,
                               &umem_config),
              "create a UMEM");
        umem_.reset(umem);

        uint32_t slot = 0;
        xsk_ring_prod__reserve(&fill, ring_size, &slot);
        for (uint64_t frame = 0; frame < ring_size; frame++)
            *xsk_ring_prod__fill_addr(&fill, slot++) = frame * frame_size;
        xsk_ring_prod__submit(&fill, ring_size);

        const uint16_t flags = XDP_USE_NEED_WAKEUP | mode;
        const xsk_socket_config config{.rx_size = ring_size,
                                       .tx_size = ring_size,
                                       .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                       .bind_flags = flags};
        // The kernel frees a queue a moment after its last socket has closed.
        xsk_socket* socket = nullptr;
        wait_until(2 * second, [&] {
            const char* name = interface.name.c_str();
            return xsk_socket__create(&socket, name, 0, umem, &rx, &tx, &config) == 0;
        });
        socket_.reset(socket);
        fd = check(xsk_socket__fd(socket), "bind an AF_XDP socket");
    }

    BareSocket(const BareSocket&) = delete; // libxdp keeps pointers to the rings.

    void kick() const { sendto(fd, nullptr, 0, MSG_DONTWAIT, nullptr, 0); }

    /// Returns how many frames have been sent since the last call.
    uint32_t clear_completions()
    {
        uint32_t slot = 0;
        const uint32_t count = xsk_ring_cons__peek(&completion, completion.size, &slot);
        xsk_ring_cons__release(&completion, count);
        return count;
    }

    uint64_t spare_frame; ///< lies after the frames that are used for receiving
    Mapping<uint8_t> area;
    xsk_ring_prod fill{};
    xsk_ring_cons completion{};
    xsk_ring_cons rx{};
    xsk_ring_prod tx{};
    int fd = -1;

private:
    static constexpr size_t spare_size = 2 * size_t{frame_size}; // a whole page

    Owned<xsk_umem, xsk_umem__delete> umem_;
    Owned<xsk_socket, xsk_socket__delete> socket_;
};

/// Each program stays attached while its descriptor lives. `flags` are XDP_FLAGS_*_MODE, or 0.
class BarePrograms {
public:
    explicit BarePrograms(bool only_test_frames)
    {
        check(object_ ? 0 : -1, "open the XDP programs");
        object_->rodata->only_test_frames = only_test_frames;
        check(bare_socket_bpf__load(object_.get()), "load the XDP programs");
    }

    Descriptor feed(const BareSocket& socket, const Interface& interface, uint32_t flags)
    {
        const int queue = 0;
        check(bpf_map_update_elem(bpf_map__fd(object_->maps.sockets), &queue, &socket.fd, 0),
              "fill the XSKMAP");
        return attach(object_->progs.to_socket, interface, flags);
    }

    Descriptor drop_all(const Interface& interface, uint32_t flags)
    {
        return attach(object_->progs.drop, interface, flags);
    }

    [[nodiscard]] uint64_t dropped() const { return object_->bss->dropped; }

private:
    static Descriptor attach(const bpf_program* program, const Interface& interface, uint32_t flags)
    {
        const bpf_link_create_opts options{.sz = sizeof options, .flags = flags};
        const int index = static_cast<int>(interface.index);
        return Descriptor(check(bpf_link_create(bpf_program__fd(program), index, BPF_XDP, &options),
                                "attach the XDP program"));
    }

    static void destroy(bare_socket_bpf* object) { bare_socket_bpf__destroy(object); }

    Owned<bare_socket_bpf, destroy> object_{bare_socket_bpf__open()};
};

} // namespace wirelat
