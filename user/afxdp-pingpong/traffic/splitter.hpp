// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/traffic/sockperf.hpp"

#include <vector>

namespace wirelat::sockperf {

/// Finds the messages in a stream of bytes, in the place that they were read to.
class Splitter {
public:
    static constexpr size_t longest_message = size_t{1} << 20; ///< as sockperf has it

    /// Where the next bytes go, once next() has nothing. Earlier messages are no longer valid.
    std::span<uint8_t> room();

    /// So many bytes have been put at the start of room().
    void add(size_t size) { end_ += size; }

    /// Empty until a whole message is there.
    std::span<uint8_t> next()
    {
        if (end_ - begin_ < header_size)
            return {};
        const uint32_t length = declared_length(&bytes_[begin_]);
        if (length < header_size || length > longest_message) {
            is_broken_ = true;
            return {};
        }
        if (length > end_ - begin_)
            return {};
        const std::span message(&bytes_[begin_], length);
        begin_ += length;
        last_length_ = length;
        return message;
    }

    /// Whether all the bytes that the next header declares are there.
    [[nodiscard]] bool has_message() const
    {
        return end_ - begin_ >= header_size && declared_length(&bytes_[begin_]) <= end_ - begin_;
    }

    /// next() has met a length that no message has, so it finds no more.
    [[nodiscard]] bool is_broken() const { return is_broken_; }

private:
    std::vector<uint8_t> bytes_;
    size_t begin_ = 0; ///< what lies between these has not been handed out
    size_t end_ = 0;
    size_t last_length_ = 1;
    bool is_broken_ = false;
};

} // namespace wirelat::sockperf
