// SPDX-License-Identifier: MIT
#include "user/libwirelat/xsk_socket.hpp"

#include "user/system/clock.hpp"

namespace wirelat {

bool kernel_has_multi_buffer()
{
    // The flags are checked before the device.
    const Descriptor probe(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0));
    const sockaddr_xdp nowhere{.sxdp_family = AF_XDP, .sxdp_flags = bind_multi_buffer};
    return probe &&
           bind(probe.get(), reinterpret_cast<const sockaddr*>(&nowhere), sizeof nowhere) != 0 &&
           errno == ENODEV;
}

XskSocket bind_xsk(Region& region, const Interface& device, uint32_t queue, const XskRings& rings,
                   uint16_t bind_flags)
{
    // libxdp's own program would take the whole queue, ARP and ssh included.
    const xsk_socket_config config{.rx_size = rings.rx_size,
                                   .tx_size = tx_ring_size,
                                   .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                   .bind_flags = bind_flags};

    // The kernel frees a queue a moment after its last socket has closed.
    xsk_socket* bound = nullptr;
    int code = 0;
    wait_until(2 * second, [&] {
        code =
            -xsk_socket__create_shared(&bound, device.name.c_str(), queue, region.get(), rings.rx,
                                       rings.tx, rings.fill, rings.completion, &config);
        return code != EBUSY;
    });
    if (code == EBUSY)
        throw Error(code,
                    "{}: queue {} is held by another AF_XDP socket; stop the program that has it",
                    device.label, queue);
    if (code == EOPNOTSUPP && (bind_flags & XDP_ZEROCOPY) != 0)
        throw Error(code, "{}: its driver has no AF_XDP zero-copy{}; allow copy mode", device.label,
                    (bind_flags & bind_multi_buffer) != 0 ? " for jumbo frames" : "");
    if (code != 0)
        throw Error(code, "{}: cannot bind AF_XDP to queue {}: {}; see `dmesg`, or try copy mode",
                    device.label, queue, error_text(code));
    XskSocket socket(bound);
    region.is_bound = true;

    // A child that inherited the socket would hold the queue, and our traffic, after we end.
    check(fcntl(xsk_socket__fd(bound), F_SETFD, FD_CLOEXEC), "protect an AF_XDP socket from exec");
    return socket;
}

} // namespace wirelat
