// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"
#include "user/system/handles.hpp"

#include <cstring>
#include <span>

namespace wirelat {

/// Frames that wait their time, in order, packed into a ring of bytes.
class DelayLine {
public:
    struct Held {
        Nanos due;
        std::span<const uint8_t> frame;
    };

    explicit DelayLine(size_t capacity) : bytes_(map_memory<uint8_t>(capacity)), capacity_(capacity)
    {
    }

    [[nodiscard]] size_t size() const { return count_; }

    /// False if it is full.
    bool push(std::span<const uint8_t> frame, Nanos due)
    {
        const size_t needed = sizeof(Header) + frame.size();
        if (count_ == 0)
            head_ = tail_ = wrap_ = 0; // The start is still in the cache.
        if (wrap_ == 0 && tail_ + needed > capacity_ && needed <= head_)
            wrap_ = std::exchange(tail_, 0);
        if (tail_ + needed > (wrap_ != 0 ? head_ : capacity_))
            return false;

        const Header header{due, frame.size()};
        std::memcpy(bytes_.get() + tail_, &header, sizeof header);
        std::memcpy(bytes_.get() + tail_ + sizeof header, frame.data(), frame.size());
        tail_ += needed;
        count_++;
        return true;
    }

    [[nodiscard]] Held front() const
    {
        Header header{};
        std::memcpy(&header, bytes_.get() + head_, sizeof header);
        return {header.due, {bytes_.get() + head_ + sizeof header, header.length}};
    }

    void pop()
    {
        head_ += sizeof(Header) + front().frame.size();
        count_--;
        if (head_ == wrap_)
            head_ = wrap_ = 0;
    }

private:
    struct Header {
        Nanos due;
        size_t length;
    };

    Mapping<uint8_t> bytes_;
    size_t capacity_;
    size_t head_ = 0;
    size_t tail_ = 0;
    size_t wrap_ = 0; ///< where the older frames end, once newer ones lie before them
    size_t count_ = 0;
};

} // namespace wirelat
