// SPDX-License-Identifier: MIT
#include "user/libwirelat/queue.hpp"

#include "user/system/socket_options.hpp"

namespace wirelat {

Queue::Queue(Umem& umem, const Interface& device, uint32_t index, uint32_t stock,
             uint16_t bind_flags)
    : owed(stock), fill(index == 0 ? umem.first_fill : own_fill_), umem_(umem)
{
    // In zero-copy mode all of the queue's traffic needs these frames from the bind on.
    if (index == 0)
        refill();
    xsk_ring_cons* completion = index == 0 ? &umem.first_completion : &unused_completion_;
    socket_ = bind_xsk(umem, device, index, {&rx, nullptr, &fill, completion}, bind_flags);
    refill();
}

bool Queue::is_zero_copy() const
{
    return (get_option<xdp_options>(fd(), SOL_XDP, XDP_OPTIONS).flags & XDP_OPTIONS_ZEROCOPY) != 0;
}

uint64_t Queue::overflowed() const
{
    const auto statistics = get_option<xdp_statistics>(fd(), SOL_XDP, XDP_STATISTICS);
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

int Queue::wake() const
{
    return recvfrom(fd(), nullptr, 0, MSG_DONTWAIT, nullptr, nullptr) < 0 ? errno : 0;
}

} // namespace wirelat
