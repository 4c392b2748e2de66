// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/traffic/splitter.hpp"

#include <algorithm>

namespace wirelat::sockperf {

std::span<uint8_t> Splitter::room()
{
    constexpr size_t read_size = size_t{256} << 10;

    // A part of a message moves only when it must, or is small enough to cost nothing.
    const size_t part = end_ - begin_;
    if (begin_ != 0 && (part < read_size / 16 || bytes_.size() - end_ < read_size / 4)) {
        std::memmove(bytes_.data(), bytes_.data() + begin_, part);
        begin_ = 0;
        end_ = part;
    }
    if (bytes_.size() < part + read_size)
        bytes_.resize(part + 2 * read_size);

    // Among messages of one size, a read that ends between two leaves nothing to move.
    size_t size = std::min(read_size, bytes_.size() - end_);
    if (const size_t beyond = (part + size) % last_length_; beyond < size)
        size -= beyond;
    return std::span(bytes_).subspan(end_, size);
}

} // namespace wirelat::sockperf
