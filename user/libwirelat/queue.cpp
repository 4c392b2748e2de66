// SPDX-License-Identifier: MIT
#include "user/libwirelat/queue.hpp"

#include "user/system/socket_options.hpp"

namespace wirelat {

Queue::Queue(Umem& umem, const Interface& device, uint32_t number, const QueuePlan& plan)
    : owed(plan.stock), fill(umem.region().is_bound ? own_fill_ : umem.region().first_fill),
      completion(umem.region().is_bound ? own_completion_ : umem.region().first_completion),
      index(number), umem_(umem)
{
    // In zero-copy mode all of the queue's traffic needs these frames from the bind on.
    if (!umem.region().is_bound)
        refill();
    socket_ =
        bind_xsk(umem.region(), device, index,
                 {&rx, plan.ring, plan.sends ? &tx : nullptr, &fill, &completion}, plan.bind_flags);
    refill();
}

// The kernel publishes a frame's descriptors together. One that is too long is cut short.
std::span<uint8_t> Queue::gather(std::span<uint8_t> frame)
{
    const size_t room = umem_.shape().frame - umem_.address_of(frame.data()) % umem_.shape().frame;
    for (bool more = true; more && xsk_cons_nb_avail(&rx, 1) != 0;) {
        const xdp_desc& piece = next_descriptor();
        const size_t length = std::min<size_t>(piece.len, room - frame.size());
        std::memcpy(frame.data() + frame.size(), umem_.at(piece.addr), length);
        frame = {frame.data(), frame.size() + length};
        umem_.release(piece.addr);
        more = (piece.options & descriptor_continues) != 0;
    }
    return frame;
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
