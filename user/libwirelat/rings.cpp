// SPDX-License-Identifier: MIT
#include "user/libwirelat/rings.hpp"

#include "user/system/clock.hpp"
#include "user/system/socket_options.hpp"

namespace wirelat {

Rings::Rings(Umem frames, const Interface& device, const RingsPlan& plan)
    : umem(std::move(frames)), busy_poll_(plan.busy_poll)
{
    for (uint32_t index = plan.first_queue; index < plan.queue_count; index += plan.stride) {
        // libxdp can put a second socket only on the first queue of a region.
        const QueuePlan queue_plan{.ring = plan.ring,
                                   .stock = plan.stock,
                                   .bind_flags = plan.bind_flags,
                                   .sends = index == plan.first_queue && umem.region().is_bound};
        const Queue& queue =
            *queues_.emplace_back(std::make_unique<Queue>(umem, device, index, queue_plan));
        if (busy_poll_)
            enable_busy_polling(queue.fd());
        poll_set_.push_back({.fd = queue.fd(), .events = POLLIN});
    }
    zero_copy_ = queues_[0]->is_zero_copy();

    const bool has_wakeup_flag = (plan.bind_flags & XDP_USE_NEED_WAKEUP) != 0;
    transmitter_ = std::make_unique<Transmitter>(umem, device, *queues_[0],
                                                 !zero_copy_ || busy_poll_ || !has_wakeup_flag);
    if (busy_poll_)
        enable_busy_polling(transmitter_->fd());
}

uint64_t Rings::overflowed() const
{
    uint64_t total = 0;
    for (const auto& queue : queues_)
        total += queue->overflowed();
    return total;
}

void Rings::tidy()
{
    if (!transmitter_->is_idle())
        note_failure(transmitter_->tidy());
    for (const auto& queue : queues_) {
        if (queue->owed != 0)
            queue->refill();
        if (busy_poll_ || (zero_copy_ && xsk_ring_prod__needs_wakeup(&queue->fill) != 0))
            note_failure(queue->wake());
    }
}

void Rings::flush()
{
    wait_until(100 * millisecond, [&] {
        tidy();
        return transmitter_->is_idle() || device_gone_;
    });
}

} // namespace wirelat
