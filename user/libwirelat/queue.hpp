// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/umem.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

constexpr uint32_t rx_ring_size = 512;
constexpr uint32_t tx_ring_size = 512;
/// Under load, frames go back to the kernel this many at a time.
constexpr uint32_t refill_batch = 32;

/// An AF_XDP socket on one of the NIC's queues. The first also does all the sending.
class Queue {
public:
    /// Keeps `stock` frames with the kernel for receiving. `bind_flags` count for the first queue.
    Queue(Umem& umem, const Interface& device, uint32_t index, uint32_t stock, uint16_t bind_flags);
    Queue(const Queue&) = delete; // libxdp keeps pointers to the rings.

    [[nodiscard]] int fd() const { return fd_; }
    [[nodiscard]] bool is_zero_copy() const;
    [[nodiscard]] uint64_t overflowed() const;

    /// Replaces the frames that were taken from the RX ring, as far as free ones last.
    void refill();

    /// Runs or wakes the driver's poll. Returns an errno value, or 0.
    [[nodiscard]] int wake_rx() const;

    xsk_ring_cons rx{};
    uint32_t owed; ///< frames missing from the kernel's stock
    xsk_ring_prod& fill;
    xsk_ring_prod tx{};
    xsk_ring_cons& completion;

private:
    Umem& umem_;
    int fd_ = -1;
    xsk_ring_prod own_fill_{};
    xsk_ring_cons own_completion_{};
    Owned<xsk_socket, xsk_socket__delete> socket_;
};

} // namespace wirelat
