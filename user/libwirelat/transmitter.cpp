// SPDX-License-Identifier: MIT
#include "user/libwirelat/transmitter.hpp"

#include <atomic>

namespace wirelat {

Transmitter::Transmitter(Umem& umem, const Interface& device, bool always_kick)
    : umem_(umem), always_kick_(always_kick),
      socket_(bind_xsk(umem, device, 0, {nullptr, &ring_, &umem.first_fill, &umem.first_completion},
                       0)),
      fd_(xsk_socket__fd(socket_.get()))
{
}

int Transmitter::submit(uint32_t added)
{
    xsk_ring_prod__submit(&ring_, added);
    in_flight_ += added;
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

    // Copy mode sends 32 frames a call, and stops at one that the device drops.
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

    xsk_ring_cons& completed = umem_.first_completion;
    uint32_t slot = 0;
    if (const uint32_t count = xsk_ring_cons__peek(&completed, tx_ring_size, &slot)) {
        for (uint32_t frame = 0; frame < count; frame++)
            umem_.release(*xsk_ring_cons__comp_addr(&completed, slot + frame));
        xsk_ring_cons__release(&completed, count);
        in_flight_ -= count;
    }
    return code;
}

} // namespace wirelat
