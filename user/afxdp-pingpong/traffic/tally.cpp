// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/traffic/tally.hpp"

#include <algorithm>
#include <bit>

namespace wirelat {

void Tally::restart(uint64_t window)
{
    requests_.resize(std::bit_ceil(std::max(window, least_window)));
    first_counted_ = next_;
    highest_answered_ = next_ - 1;
    counts_ = {};
}

std::optional<Nanos> Tally::replied(std::optional<uint64_t> sequence)
{
    if (!sequence || *sequence == 0 || *sequence >= next_) {
        counts_.corrupt++;
        return std::nullopt;
    }
    if (*sequence < first_counted_ || next_ - *sequence > requests_.size())
        return std::nullopt;

    Request& answered = request(*sequence);
    if (answered.answered) {
        counts_.duplicate++;
        return std::nullopt;
    }
    answered.answered = true;
    counts_.received++;
    if (*sequence < highest_answered_)
        counts_.reordered++;
    highest_answered_ = std::max(highest_answered_, *sequence);
    return Nanos{answered.time};
}

} // namespace wirelat
