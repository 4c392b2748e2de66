// SPDX-License-Identifier: MIT
// The few sentences that a report opens with.
#pragma once

#include "trace/verdict/baseline.hpp"
#include "trace/verdict/faults.hpp"
#include "trace/verdict/peaks.hpp"

namespace wirelat {

struct Verdict {
    std::vector<std::string> paragraphs; ///< safe to print; none if there are no trips
    std::optional<size_t> median_stage;  ///< the largest
    std::optional<size_t> tail_stage;    ///< the one that adds most; none without a tail
    std::optional<TwoPeaks> peaks;
    std::vector<Charge> charges;
};

/// What the trips are called: "round trip" and "round trips".
struct Noun {
    std::string one;
    std::string many;
};

Verdict judge(const Profile& profile, const Noun& noun, const Evidence& evidence,
              const std::optional<Change>& change);

} // namespace wirelat
