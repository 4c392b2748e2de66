// SPDX-License-Identifier: MIT
// Distributions of any number of trips, in fixed memory. Each trip counts by its weight, so that a
// busy period is not outvoted by a quiet one that was sampled more densely.
#pragma once

#include "trace/verdict/profile.hpp"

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

struct RoundTrips : Profile {
    RoundTrips() : Profile(0) {}

    void add(const Exchange& exchange, const Trip& trip);

    UnmatchedCounts unmatched{};
    std::array<Histogram, segment_names.size()> by_segment;
    std::array<Histogram, legs.size()> by_leg;
    std::array<Histogram, stages.size()> by_stage;
    StampSummary doorbells;
    StampSummary interrupts;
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
inline constexpr std::array direction_labels{"client to server", "server to client"};

struct Breakdown {
    RoundTrips round_trips;
    std::array<OneWay, direction_names.size()> one_way;

    /// As far as they were recorded. Most reports do not show them, so they are kept to 2%.
    std::array<Profile, direction_names.size()> one_way_trips{Profile(4), Profile(4)};

    uint32_t sparsest_sample = 1;

    [[nodiscard]] uint64_t messages() const { return one_way[0].count + one_way[1].count; }
};

} // namespace wirelat
