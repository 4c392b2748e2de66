// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

namespace wirelat {

/// Chooses the default sample: everything while traffic is light, and a power of two beyond that,
/// so that any two hosts' samples nest.
class Governor {
public:
    /// Traced sends, arrivals and receives: about 1,300 exchanges.
    static constexpr uint64_t budget_a_second = 4'000;

    explicit Governor(Nanos started) : last_look_(started), period_began_(started) {}

    /// Takes the steps traced since the last call, and returns the sample for what follows.
    uint32_t adjust(Nanos time, uint64_t traced);

private:
    static constexpr uint64_t longest_burst = 2 * budget_a_second;

    uint32_t one_in_ = 1;
    uint64_t allowance_ = longest_burst;
    Nanos last_look_;
    Nanos period_began_;
    uint64_t in_period_ = 0;
    uint64_t unseen_ = 0;
};

} // namespace wirelat
