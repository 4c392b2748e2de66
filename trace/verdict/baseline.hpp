// SPDX-License-Identifier: MIT
// What changed between two runs, stage by stage.
#pragma once

#include "trace/verdict/profile.hpp"

namespace wirelat {

/// The mean trip around each of `explained_percentiles`.
using Outline = std::array<RoundTrip, explained_percentiles.size()>;

Outline outline_of(const Profile& profile);

struct Change {
    Outline before;
    Outline after;
    uint64_t trips_before;
};

/// The headings, a row for each stage that has any time, and the total: at p50 and at p99.
std::vector<std::vector<std::string>> change_table(const Change& change, View view);

/// A sentence each on the median and on p99.
std::string describe(const Change& change, View view);

} // namespace wirelat
