// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/xsk_socket.hpp"

#include <atomic>

namespace wirelat {

/// Under load, frames go back to the kernel this many at a time.
constexpr uint32_t refill_batch = 32;

struct QueuePlan {
    uint32_t ring;
    uint32_t stock; ///< frames to keep with the kernel
    uint16_t bind_flags;
    bool sends = false; ///< its socket has the TX ring too
};

/// Receives from one of the NIC's queues.
class Queue {
public:
    Queue(Umem& umem, const Interface& device, uint32_t number, const QueuePlan& plan);
    Queue(const Queue&) = delete;

    [[nodiscard]] int fd() const { return xsk_socket__fd(socket_.get()); }
    [[nodiscard]] bool is_zero_copy() const;
    [[nodiscard]] uint64_t overflowed() const;

    /// The kernel writes a frame, then its descriptor, then the ring's index, and each must cross
    /// from its CPU to ours. So the wait for the index also fetches the other two.
    /// Any thread may ask.
    [[nodiscard]] bool has_frames() const
    {
        constexpr auto relaxed = std::memory_order_relaxed;
        const uint32_t slot = std::atomic_ref(*rx.consumer).load(relaxed);
        auto& next = const_cast<xdp_desc&>(*xsk_ring_cons__rx_desc(&rx, slot));
        const uint64_t address = std::atomic_ref(next.addr).load(relaxed);
        if (slot != watched_slot_.load(relaxed)) {
            watched_slot_.store(slot, relaxed);
            watched_address_.store(address, relaxed);
        } else if (address != watched_address_.load(relaxed)) {
            prefetch(address, std::atomic_ref(next.len).load(relaxed));
            watched_address_.store(address, relaxed);
        }
        return std::atomic_ref(*rx.producer).load(std::memory_order_acquire) != slot;
    }

    /// Takes the next frame from the RX ring, in one piece. Empty if there is none.
    std::span<uint8_t> next_frame()
    {
        if (xsk_cons_nb_avail(&rx, 1) == 0)
            return {};
        const xdp_desc& first = next_descriptor();
        const std::span frame(umem_.at(first.addr), first.len);
        return (first.options & descriptor_continues) == 0 ? frame : gather(frame);
    }

    /// Gives the kernel back the slots that next_frame() has read.
    void release_slots()
    {
        std::atomic_ref(*rx.consumer).store(rx.cached_cons, std::memory_order_release);
    }

    /// Replaces the frames that were taken from the RX ring, as far as free ones last.
    void refill();

    /// Runs or wakes the driver's poll. Returns an errno value, or 0.
    [[nodiscard]] int wake() const;

    xsk_ring_cons rx{};
    xsk_ring_prod tx{};
    uint32_t owed; ///< frames missing from the kernel's stock
    xsk_ring_prod& fill;
    xsk_ring_cons& completion;
    const uint32_t index;

private:
    const xdp_desc& next_descriptor()
    {
        owed++;
        return *xsk_ring_cons__rx_desc(&rx, rx.cached_cons++);
    }

    std::span<uint8_t> gather(std::span<uint8_t> frame);

    void prefetch(uint64_t address, uint32_t length) const
    {
        for (uint32_t offset = 0; offset < length; offset += WL_CACHE_LINE)
            __builtin_prefetch(umem_.at(address + offset));
    }

    mutable std::atomic<uint64_t> watched_address_ = 0;
    mutable std::atomic<uint32_t> watched_slot_ = 0;
    Umem& umem_;
    xsk_ring_prod own_fill_{};
    xsk_ring_cons own_completion_{};
    XskSocket socket_;
};

} // namespace wirelat
