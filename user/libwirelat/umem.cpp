// SPDX-License-Identifier: MIT
#include "user/libwirelat/umem.hpp"

#include "user/system/scramble.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace wirelat {

Error explain_registration(int code, size_t size)
{
    if (code == EAFNOSUPPORT)
        return {code, "this kernel has no AF_XDP; boot one with CONFIG_XDP_SOCKETS"};
    if (code == ENOBUFS || code == ENOMEM)
        return {code,
                "cannot lock {} KiB of packet memory; raise `ulimit -l` or grant CAP_IPC_LOCK",
                size / 1024};
    return {code, "cannot register packet memory for AF_XDP: {}", error_text(code)};
}

Region::Region(Pages memory, uint32_t chunk, uint32_t stock) : pages(std::move(memory))
{
    const size_t size = pages.memory.get_deleter().size;
    const xsk_umem_config config{
        .fill_size = std::bit_ceil(stock), .comp_size = tx_ring_size, .frame_size = chunk};
    xsk_umem* umem = nullptr;
    if (const int code = -xsk_umem__create(&umem, pages.memory.get(), size, &first_fill,
                                           &first_completion, &config))
        throw explain_registration(code, size);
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
