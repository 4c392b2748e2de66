// SPDX-License-Identifier: MIT
#include "user/libwirelat/transmitter.hpp"

#include <atomic>
#include <bit>

namespace wirelat {

Transmitter::Transmitter(Umem& umem, const Interface& device, Queue& queue, bool always_kick)
    : umem_(umem), ring_(queue.tx), completed_(queue.completion),
      chunks_shift_(std::countr_zero(umem.shape().frame / umem.shape().chunk)),
      always_kick_(always_kick),
      socket_(ring_.size != 0 ? nullptr
                              : bind_xsk(umem.region(), device, queue.index,
                                         {nullptr, 0, &ring_, &queue.fill, &completed_}, 0)),
      fd_(socket_ ? xsk_socket__fd(socket_.get()) : queue.fd())
{
    // Kernels before 6.17 refuse this, and in copy mode send 32 frames a call.
    setsockopt(fd_, SOL_XDP, option_send_budget, &tx_ring_size, sizeof tx_ring_size);
}

int Transmitter::submit()
{
    xsk_ring_prod__submit(&ring_, added_);
    in_flight_ += std::exchange(added_, 0);
    return kick();
}

int Transmitter::kick()
{
    if (!always_kick_) {
        // Our descriptors must be visible before we trust that the driver is still looking.
        std::atomic_thread_fence(std::memory_order_seq_cst);
        if (xsk_ring_prod__needs_wakeup(&ring_) == 0)
            return 0;
    }

    // Copy mode stops at the end of its budget, and at a frame that the device drops.
    for (uint32_t left = UINT32_MAX; sendto(fd_, nullptr, 0, MSG_DONTWAIT, nullptr, 0) != 0;) {
        const uint32_t before = std::exchange(left, unsent());
        if (left == before)
            return errno;
    }
    return 0;
}

int Transmitter::tidy()
{
    const int code = unsent() == 0 ? 0 : kick();

    uint32_t slot = 0;
    if (const uint32_t count = xsk_ring_cons__peek(&completed_, tx_ring_size, &slot)) {
        for (uint32_t frame = 0; frame < count; frame++)
            umem_.release(*xsk_ring_cons__comp_addr(&completed_, slot + frame));
        xsk_ring_cons__release(&completed_, count);
        in_flight_ -= count;
    }
    return code;
}

} // namespace wirelat
