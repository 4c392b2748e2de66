// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/handles.hpp"

#include <xdp/xsk.h>

#include <vector>

namespace wirelat {

/// The frames that a port shares with the kernel, and which of them are free.
class Umem {
public:
    /// The kernel leaves this much before a received frame, and we do the same before a payload.
    static constexpr uint32_t headroom = 256;

    Umem(uint32_t frame_count, const xsk_umem_config& config);
    Umem(const Umem&) = delete; // libxdp keeps pointers to the rings.

    [[nodiscard]] xsk_umem* get() const { return umem_.get(); }
    [[nodiscard]] uint8_t* at(uint64_t address) const { return area_.get() + address; }
    [[nodiscard]] uint64_t address_of(const uint8_t* byte) const { return byte - area_.get(); }

    [[nodiscard]] uint32_t free_count() const { return free_count_; }

    /// The address of a free frame, which now has one holder.
    uint64_t take()
    {
        const uint32_t frame = free_[--free_count_];
        holders_[frame] = 1;
        return uint64_t{frame} << frame_shift_;
    }

    /// For any address within a frame. A preloaded frame is also held by each send in flight.
    void hold(uint64_t address) { holders_[address >> frame_shift_]++; }

    void release(uint64_t address)
    {
        const uint32_t frame = address >> frame_shift_;
        if (--holders_[frame] == 0)
            free_[free_count_++] = frame;
    }

    /// The rings that come with the UMEM, and belong to the first queue.
    xsk_ring_prod first_fill{};
    xsk_ring_cons first_completion{};

private:
    unsigned frame_shift_;
    uint32_t free_count_;
    std::vector<uint32_t> free_; ///< a stack, so that the warmest frame is used next
    std::vector<uint16_t> holders_;
    Mapping<uint8_t> area_;
    Owned<xsk_umem, xsk_umem__delete> umem_;
};

} // namespace wirelat
