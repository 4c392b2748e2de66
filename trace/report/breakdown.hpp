// SPDX-License-Identifier: MIT
#pragma once

#include "trace/join/exchange.hpp"
#include "user/measure/histogram.hpp"

namespace wirelat {

/// In the order of wl_quality.
inline constexpr std::array quality_names{"exact", "bounded", "absent"};

struct StampSummary {
    std::array<uint64_t, quality_names.size()> by_quality{};
    Histogram uncertainty; ///< of the bounded ones
};

/// The mean of the exchanges that lie around a percentile. Unlike percentiles, these add up.
struct Neighbourhood {
    uint64_t exchanges = 0;
    LegTimes times{};

    [[nodiscard]] Nanos total() const;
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

/// The distributions of any number of exchanges, in fixed memory.
class Breakdown {
public:
    void add(const Exchange& exchange);

    [[nodiscard]] Neighbourhood around(const ExplainedPercentile& percentile) const;

    Histogram total;
    std::array<Histogram, segment_names.size()> by_segment;
    std::array<Histogram, legs.size()> by_leg;
    StampSummary doorbells;
    StampSummary interrupts;

private:
    /// Sums, for each of `total`'s buckets.
    std::vector<Neighbourhood> sums_ = std::vector<Neighbourhood>(Histogram::bucket_count);
};

} // namespace wirelat
