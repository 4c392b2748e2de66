// SPDX-License-Identifier: MIT
#include "user/libwirelat/umem.hpp"

#include "user/system/scramble.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace wirelat {

Region::Region(size_t size, const Placement& wish, const xsk_umem_config& config)
    : pages(map_pages(size, wish))
{
    xsk_umem* umem = nullptr;
    const int code =
        -xsk_umem__create(&umem, pages.memory.get(), size, &first_fill, &first_completion, &config);
    if (code == EAFNOSUPPORT)
        throw Error(code, "this kernel has no AF_XDP; boot one with CONFIG_XDP_SOCKETS");
    if (code == ENOBUFS || code == ENOMEM)
        throw Error(code,
                    "cannot lock {} KiB of packet memory; raise `ulimit -l` or grant CAP_IPC_LOCK",
                    size / 1024);
    if (code != 0)
        throw Error(code, "cannot register packet memory for AF_XDP: {}", error_text(code));
    umem_.reset(umem);
}

Umem::Umem(std::shared_ptr<Region> region, FrameShape shape, uint32_t first_frame,
           uint32_t frame_count, FrameOrder order)
    : region_(std::move(region)), area_(region_->pages.memory.get()), shape_(shape),
      frame_shift_(std::countr_zero(shape.frame)), first_frame_(first_frame),
      warmest_first_(order == FrameOrder::fixed), free_(std::bit_ceil(frame_count)),
      free_mask_(free_.size() - 1), free_count_(frame_count), holders_(frame_count)
{
    const auto frames = std::span(free_).first(frame_count);
    std::iota(frames.begin(), frames.end(), 0);
    if (order == FrameOrder::random)
        std::ranges::sort(frames, {}, scramble);
}

} // namespace wirelat
