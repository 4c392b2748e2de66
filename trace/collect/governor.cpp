// SPDX-License-Identifier: MIT
#include "trace/collect/governor.hpp"

#include "bpf/sampling.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace wirelat {

uint32_t Governor::adjust(Nanos time, uint64_t traced)
{
    constexpr Nanos shortest_look = 5 * millisecond;
    unseen_ += traced;
    if (time - last_look_ < shortest_look)
        return one_in_;

    const uint64_t earned = budget_a_second * std::min(time - last_look_, second) / second;
    const uint64_t spent = std::exchange(unseen_, 0);
    last_look_ = time;
    in_period_ += spent;
    allowance_ = std::min(allowance_ + earned, longest_burst);

    // It thins at once, and far enough for the present rate. It thickens once a second.
    uint64_t one_in = one_in_;
    if (spent > allowance_) {
        one_in *= std::bit_ceil(std::max<uint64_t>(spent / earned, 2));
        allowance_ = budget_a_second / 2;
    } else {
        allowance_ -= spent;
        if (time - period_began_ < second)
            return one_in_;
        constexpr uint64_t few = 10; // Fewer say nothing about the rate.
        one_in /=
            std::bit_floor(std::max<uint64_t>(budget_a_second / 2 / std::max(in_period_, few), 1));
    }
    period_began_ = time;
    in_period_ = 0;
    return one_in_ = std::clamp<uint64_t>(one_in, 1, WL_SPARSEST_SAMPLE);
}

} // namespace wirelat
