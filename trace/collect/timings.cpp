// SPDX-License-Identifier: MIT
#include "trace/collect/timings.hpp"

#include "trace/store/stage_names.hpp"

#include <algorithm>
#include <cmath>

namespace wirelat {
namespace {

/// Returns how many there were.
uint64_t add_to(Buckets& buckets, const auto& more)
{
    uint64_t added = 0;
    for (size_t bucket = 0; bucket < WL_BUCKETS; bucket++) {
        buckets.counts[bucket] += more.counts[bucket];
        added += more.counts[bucket];
    }
    buckets.sum += more.sum;
    return added;
}

} // namespace

void count_in(wl_tally& tally, const Stages& times)
{
    const auto count = [](wl_histogram& histogram, Nanos time) {
        histogram.counts[std::ranges::lower_bound(bucket_bounds, time) - bucket_bounds.begin()]++;
        histogram.sum += time;
    };
    count(tally.total, std::reduce(times.begin(), times.end()));
    for (size_t stage = 0; stage < times.size(); stage++)
        if (times[stage] != 0)
            count(tally.stages[stage], times[stage]);
}

uint64_t Buckets::count() const
{
    return std::reduce(counts.begin(), counts.end());
}

Nanos Buckets::quantile(double fraction) const
{
    if (sum == 0)
        return 0;

    double left = fraction * static_cast<double>(count());
    Nanos from = 0;
    for (size_t bucket = 0; bucket < bucket_bounds.size(); from = bucket_bounds[bucket++]) {
        const auto here = static_cast<double>(counts[bucket]);
        if (here != 0 && left <= here)
            return from +
                   std::llround(left / here * static_cast<double>(bucket_bounds[bucket] - from));
        left -= here;
    }
    return from;
}

void Timings::add(const wl_tally& tally)
{
    const uint64_t messages = add_to(total, tally.total);
    for (size_t stage = 0; stage < stages.size(); stage++) {
        const uint64_t took_time = add_to(stages[stage], tally.stages[stage]);
        stages[stage].counts[0] += messages - std::min(took_time, messages);
    }
}

void Timings::add(const Timings& other)
{
    add_to(total, other.total);
    for (size_t stage = 0; stage < stages.size(); stage++)
        add_to(stages[stage], other.stages[stage]);
}

std::span<const Reason> timed_stages(bool sent)
{
    if (sent)
        return std::span(send_stages).first(send_stage::driver);
    return receive_stages;
}

} // namespace wirelat
