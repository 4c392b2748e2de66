// SPDX-License-Identifier: MIT
#include "user/libwirelat/queue.hpp"

#include "user/system/clock.hpp"
#include "user/system/socket_options.hpp"

#include <fcntl.h>

namespace wirelat {

Queue::Queue(Umem& umem, const Interface& device, uint32_t index, uint32_t stock,
             uint16_t bind_flags)
    : owed(stock), fill(index == 0 ? umem.first_fill : own_fill_),
      completion(index == 0 ? umem.first_completion : own_completion_), umem_(umem)
{
    // libxdp's own program would take the whole queue, ARP and ssh included.
    const xsk_socket_config config{.rx_size = rx_ring_size,
                                   .tx_size = tx_ring_size,
                                   .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
                                   .bind_flags = bind_flags};

    // In zero-copy mode all of the queue's traffic needs these frames from the bind on.
    if (index == 0)
        refill();

    // The kernel frees a queue a moment after its last socket has closed.
    xsk_socket* socket = nullptr;
    int code = 0;
    wait_until(2 * second, [&] {
        code = -xsk_socket__create_shared(&socket, device.name.c_str(), index, umem.get(), &rx,
                                          index == 0 ? &tx : nullptr, &fill, &completion, &config);
        return code != EBUSY;
    });
    if (code == EBUSY)
        throw Error(code,
                    "{}: queue {} is held by another AF_XDP socket; stop the program that has it",
                    device.label, index);
    if (code == EOPNOTSUPP && (bind_flags & XDP_ZEROCOPY) != 0)
        throw Error(code, "{}: its driver has no AF_XDP zero-copy; allow copy mode", device.label);
    if (code != 0)
        throw Error(code, "{}: cannot bind AF_XDP to queue {}: {}; see `dmesg`, or try copy mode",
                    device.label, index, error_text(code));
    socket_.reset(socket);
    fd_ = xsk_socket__fd(socket);

    // A child that inherited the socket would hold the queue, and our traffic, after we end.
    check(fcntl(fd_, F_SETFD, FD_CLOEXEC), "protect an AF_XDP socket from exec");
    refill();
}

bool Queue::is_zero_copy() const
{
    return (get_option<xdp_options>(fd_, SOL_XDP, XDP_OPTIONS).flags & XDP_OPTIONS_ZEROCOPY) != 0;
}

uint64_t Queue::overflowed() const
{
    const auto statistics = get_option<xdp_statistics>(fd_, SOL_XDP, XDP_STATISTICS);
    return statistics.rx_dropped + statistics.rx_ring_full;
}

void Queue::refill()
{
    const uint32_t count = std::min(owed, umem_.free_count());
    uint32_t slot = 0;
    if (count == 0 || xsk_ring_prod__reserve(&fill, count, &slot) != count)
        return;
    for (uint32_t frame = 0; frame < count; frame++)
        *xsk_ring_prod__fill_addr(&fill, slot + frame) = umem_.take();
    xsk_ring_prod__submit(&fill, count);
    owed -= count;
}

int Queue::wake_rx() const
{
    return recvfrom(fd_, nullptr, 0, MSG_DONTWAIT, nullptr, nullptr) < 0 ? errno : 0;
}

} // namespace wirelat
