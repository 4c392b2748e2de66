// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"
#include "user/system/scramble.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace wirelat {

/// When messages are due.
struct Load {
    double per_second = 0; ///< on average; 0 is all at once
    bool poisson = false;
    uint32_t burst = 1; ///< messages that are due together

    /// In place of the above: the gap after each message, used round and round.
    std::span<const Nanos> gaps;

    [[nodiscard]] bool is_paced() const { return per_second > 0 || !gaps.empty(); }
};

/// The due times of a load. They never depend on when messages really left. Copy it to look ahead.
class Schedule {
public:
    Schedule(const Load& load, Nanos start, uint64_t seed = 0)
        : load_(load), period_(load.per_second > 0 ? load.burst / load.per_second * second : 0),
          next_(start), dice_(scramble(seed))
    {
    }

    [[nodiscard]] Nanos next() const { return next_; }

    void advance()
    {
        if (!load_.gaps.empty()) {
            next_ += load_.gaps[place_];
            place_ = (place_ + 1) % load_.gaps.size();
        } else if (++place_ == load_.burst) {
            // The fraction is carried, so that rounding never adds up to a wrong rate.
            place_ = 0;
            fraction_ += load_.poisson ? -std::log(uniform()) * period_ : period_;
            const auto whole = static_cast<Nanos>(fraction_);
            next_ += whole;
            fraction_ -= static_cast<double>(whole);
        }
    }

    /// How many are due by `time`, up to `most`.
    [[nodiscard]] size_t count_due(Nanos time, size_t most) const
    {
        size_t count = 0;
        for (Schedule ahead = *this; count < most && ahead.next() <= time; ahead.advance())
            count++;
        return count;
    }

private:
    /// Above 0, and at most 1.
    double uniform() { return std::ldexp(static_cast<double>((scramble(dice_++) >> 11) + 1), -53); }

    Load load_;
    double period_;
    Nanos next_;
    double fraction_ = 0;
    size_t place_ = 0;
    uint64_t dice_;
};

} // namespace wirelat
