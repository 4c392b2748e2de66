// SPDX-License-Identifier: MIT
#include "user/libwirelat/umem.hpp"

#include <bit>
#include <numeric>

namespace wirelat {

Umem::Umem(uint32_t frame_count, const xsk_umem_config& config)
    : frame_shift_(std::countr_zero(config.frame_size)), free_count_(frame_count),
      free_(frame_count), holders_(frame_count)
{
    std::iota(free_.rbegin(), free_.rend(), 0);

    const size_t size = size_t{frame_count} * config.frame_size;
    area_ = map_memory<uint8_t>(size);

    xsk_umem* umem = nullptr;
    const int code =
        -xsk_umem__create(&umem, area_.get(), size, &first_fill, &first_completion, &config);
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

} // namespace wirelat
