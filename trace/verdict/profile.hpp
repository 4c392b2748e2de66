// SPDX-License-Identifier: MIT
// What slow and fast trips are made of, for any number of them in bounded memory.
#pragma once

#include "trace/verdict/trip.hpp"
#include "user/measure/histogram.hpp"

namespace wirelat {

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

/// A trip, and the number of trips that it stands for.
struct Witness {
    const Trip* trip;
    double weight;
};

class Profile {
public:
    static constexpr size_t slowest_kept = 500;

    /// mean_between() rounds its bounds outwards to 2^coarseness of the histogram's buckets.
    explicit Profile(unsigned coarseness) : coarseness_(coarseness) {}

    void add(const Trip& trip);

    /// The mean of the trips between two quantiles. Unlike percentiles, it adds up.
    [[nodiscard]] RoundTrip mean_between(double from, double to) const;

    [[nodiscard]] RoundTrip around(const ExplainedPercentile& percentile) const
    {
        return mean_between(percentile.from, percentile.to);
    }

    /// The mean around the median, or the median alone where that lies at the edge of a gap.
    [[nodiscard]] RoundTrip usual() const;

    /// Up to `slowest_kept`, the slowest first.
    [[nodiscard]] std::vector<const Trip*> slowest() const;

    /// An unbiased sample that has as many of the rare slow trips as of the common ones: up to 128
    /// from each quarter of an octave. It is the same on every run.
    [[nodiscard]] std::vector<Witness> witnesses() const;

    uint64_t count = 0; ///< of sampled trips, whatever their weight
    Histogram total;

private:
    struct Sums {
        double weight = 0;
        std::array<double, stages.size()> in_stage{};
    };

    static constexpr size_t buckets_a_band = 256;
    static constexpr size_t witnesses_a_band = 128;

    struct Band {
        std::vector<Sums> sums;
        uint64_t count = 0;
        std::vector<Trip> kept;
    };

    unsigned coarseness_;

    /// By `total`'s buckets. Most stay empty.
    std::array<Band, Histogram::bucket_count / buckets_a_band> bands_;
    std::vector<Trip> slowest_; ///< a heap, with the fastest of them on top
};

/// What `slow` has more than `usual`, stage by stage. Some may be negative.
RoundTrip operator-(const RoundTrip& slow, const RoundTrip& usual);

size_t largest_stage(const RoundTrip& times);

} // namespace wirelat
