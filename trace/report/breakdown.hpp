// SPDX-License-Identifier: MIT
// Distributions of any number of trips, in fixed memory. Each trip counts by its weight, so that a
// busy period is not outvoted by a quiet one that was sampled more densely.
#pragma once

#include "trace/join/results.hpp"
#include "user/measure/histogram.hpp"

namespace wirelat {

/// In the order of wl_quality.
inline constexpr std::array quality_names{"exact", "bounded", "absent"};

using UnmatchedCounts = std::array<uint64_t, unmatched_reasons.size()>;

inline uint64_t sum_of(const UnmatchedCounts& counts)
{
    return std::reduce(counts.begin(), counts.end());
}

struct StampSummary {
    void add(const Message& message);

    std::array<uint64_t, quality_names.size()> by_quality{};
    Histogram uncertainty; ///< of the bounded ones
};

struct ExplainedPercentile {
    const char* key;
    const char* heading;
    double from;
    double to;
};

inline constexpr std::array explained_percentiles{
    ExplainedPercentile{"p50", "p50", 0.49, 0.51},
    ExplainedPercentile{"p99", "p99", 0.989, 0.991},
    ExplainedPercentile{"p999", "p99.9", 0.9989, 0.9991},
};

class RoundTrips {
public:
    void add(const Exchange& exchange);

    /// The mean of the exchanges that lie around a percentile. Unlike percentiles, it adds up.
    [[nodiscard]] RoundTrip around(const ExplainedPercentile& percentile) const;

    uint64_t count = 0;
    UnmatchedCounts unmatched{};
    Histogram total;
    std::array<Histogram, segment_names.size()> by_segment;
    std::array<Histogram, legs.size()> by_leg;
    std::array<Histogram, stages.size()> by_stage;
    StampSummary doorbells;
    StampSummary interrupts;

private:
    struct Sums {
        double weight = 0;
        std::array<double, stages.size()> in_stage{};
    };

    std::vector<Sums> sums_ = std::vector<Sums>(Histogram::bucket_count); ///< by `total`'s bucket
};

/// The messages that went one way. What the recordings do not show stays empty.
struct OneWay {
    void add(const Transit& transit);

    uint64_t count = 0;
    std::array<Histogram, send_stages.size()> sending;
    std::array<Histogram, receive_stages.size()> receiving;
    Histogram fabric;
    Histogram total;
    Histogram error; ///< of `fabric` and `total`, from the clocks and the stamps
    StampSummary doorbells;
    StampSummary interrupts;
};

inline constexpr std::array direction_names{"client_to_server", "server_to_client"};

struct Breakdown {
    RoundTrips round_trips;
    std::array<OneWay, direction_names.size()> one_way;
    uint32_t sparsest_sample = 1;

    [[nodiscard]] uint64_t messages() const { return one_way[0].count + one_way[1].count; }
};

} // namespace wirelat
