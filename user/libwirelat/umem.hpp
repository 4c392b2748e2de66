// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/plan.hpp"
#include "user/system/pages.hpp"

#include <xdp/xsk.h>

#include <vector>

namespace wirelat {

constexpr uint32_t tx_ring_size = 512;

/// Words the kernel's refusal to register `size` bytes.
Error explain_registration(int code, size_t size);

/// Memory that is registered for AF_XDP.
class Region {
public:
    /// `stock` is the most frames that a queue keeps with the kernel.
    Region(Pages memory, uint32_t chunk, uint32_t stock);
    Region(const Region&) = delete; // libxdp keeps pointers to the rings.

    [[nodiscard]] xsk_umem* get() const { return umem_.get(); }

    const Pages pages;

    /// The rings that come with it, and belong to the first queue that is bound.
    xsk_ring_prod first_fill{};
    xsk_ring_cons first_completion{};
    bool is_bound = false;

private:
    Owned<xsk_umem, xsk_umem__delete> umem_;
};

/// The kernel deals in chunks of at most a page. A jumbo frame is several in a row, so that its
/// payload lies in one piece.
struct FrameShape {
    uint32_t frame;
    uint32_t chunk;

    [[nodiscard]] bool is_split() const { return frame != chunk; }
};

/// One thread's frames in a region, and which of them are free.
class Umem {
public:
    /// The kernel leaves this much before a received frame, and we do the same before a payload.
    static constexpr uint32_t headroom = 256;

    Umem(std::shared_ptr<Region> region, FrameShape shape, uint32_t first_frame,
         uint32_t frame_count, FrameOrder order);

    [[nodiscard]] Region& region() const { return *region_; }
    [[nodiscard]] FrameShape shape() const { return shape_; }
    [[nodiscard]] size_t size() const { return holders_.size() * shape_.frame; }
    [[nodiscard]] uint8_t* at(uint64_t address) const { return area_ + address; }
    [[nodiscard]] uint64_t address_of(const uint8_t* byte) const { return byte - area_; }

    [[nodiscard]] uint32_t free_count() const { return free_count_; }

    /// The address of a free frame, which now has one holder.
    uint64_t take()
    {
        const uint32_t frame = free_[next_free_++ & free_mask_];
        free_count_--;
        holders_[frame] = 1;
        return uint64_t{first_frame_ + frame} << frame_shift_;
    }

    /// For any address within a frame. A preloaded frame is also held by each send in flight.
    void hold(uint64_t address) { holders_[frame_at(address)]++; }

    void release(uint64_t address)
    {
        const uint32_t frame = frame_at(address);
        if (--holders_[frame] != 0)
            return;
        free_[(warmest_first_ ? --next_free_ : next_free_ + free_count_) & free_mask_] = frame;
        free_count_++;
    }

private:
    [[nodiscard]] uint32_t frame_at(uint64_t address) const
    {
        return (address >> frame_shift_) - first_frame_;
    }

    std::shared_ptr<Region> region_;
    uint8_t* area_;
    FrameShape shape_;
    unsigned frame_shift_;
    uint32_t first_frame_;
    bool warmest_first_;
    std::vector<uint32_t> free_; ///< a ring
    uint32_t free_mask_;
    uint32_t next_free_ = 0;
    uint32_t free_count_;
    std::vector<uint16_t> holders_;
};

} // namespace wirelat
