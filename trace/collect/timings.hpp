// SPDX-License-Identifier: MIT
// The probes' histograms, added up. They are far coarser than a Histogram, to fit the kernel.
#pragma once

#include "bpf/timing.h"
#include "trace/store/gaps.hpp"
#include "trace/store/recording.hpp"

#include <span>

namespace wirelat {

constexpr size_t buckets_a_decade = 10;

/// The most that each bucket holds, from 100 ns to 10 s. The last one has no bound.
inline constexpr auto bucket_bounds = [] {
    constexpr std::array<Nanos, buckets_a_decade> in_decade{100, 125, 150, 200, 250,
                                                            300, 400, 500, 600, 800};
    std::array<Nanos, WL_BUCKETS - 1> bounds{};
    for (size_t bucket = 0; bucket < bounds.size(); bucket++)
        bounds[bucket] =
            bucket < buckets_a_decade ? in_decade[bucket] : 10 * bounds[bucket - buckets_a_decade];
    return bounds;
}();

/// Counts a message as the probes would.
void count_in(wl_tally& tally, const Stages& times);

struct Buckets {
    std::array<uint64_t, WL_BUCKETS> counts{};
    uint64_t sum = 0;

    [[nodiscard]] uint64_t count() const;

    /// Taking a bucket's times to be spread evenly.
    [[nodiscard]] Nanos quantile(double fraction) const;
};

/// The messages of one flow that go one way.
struct Timings {
    Buckets total;
    std::array<Buckets, WL_STAGES> stages;

    void add(const wl_tally& tally);
    void add(const Timings& other);
};

/// The stages that the probes time, in the order of Timings::stages.
std::span<const Reason> timed_stages(bool sent);

} // namespace wirelat
