// SPDX-License-Identifier: MIT
// Finds a distribution's two peaks, and what the trips in one have that those in the other lack.
#pragma once

#include "trace/verdict/profile.hpp"

#include <functional>

namespace wirelat {

struct Peak {
    Nanos time; ///< the median of its trips
    double share;
};

/// Something that tells nine in ten of a peak's trips from the other's.
struct Separator {
    const char* key;
    std::string slower_ones; ///< completes "The slower ones ..."
};

struct TwoPeaks {
    Peak faster;
    Peak slower;
    RoundTrip extra; ///< what a slower trip has more, on average
    std::vector<Separator> separators;
};

/// `name_flow` is given the index of a conversation.
std::optional<TwoPeaks> find_two_peaks(const Profile& profile,
                                       const std::function<std::string(size_t)>& name_flow);

} // namespace wirelat
