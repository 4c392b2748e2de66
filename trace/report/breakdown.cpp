// SPDX-License-Identifier: MIT
#include "trace/report/breakdown.hpp"

#include <numeric>

namespace wirelat {
namespace {

void add_stamps(StampSummary& summary, std::span<const NicStamp> stamps)
{
    for (const NicStamp& stamp : stamps) {
        summary.by_quality[stamp.quality]++;
        if (stamp.quality == WL_BOUNDED)
            summary.uncertainty.add(stamp.early + stamp.late);
    }
}

void accumulate(Neighbourhood& sum, const Neighbourhood& more)
{
    sum.exchanges += more.exchanges;
    std::ranges::transform(sum.times, more.times, sum.times.begin(), std::plus{});
}

} // namespace

Nanos Neighbourhood::total() const
{
    return std::accumulate(times.begin(), times.end(), Nanos{0});
}

void Breakdown::add(const Exchange& exchange)
{
    total.add(exchange.total);
    for (size_t segment = 0; segment < by_segment.size(); segment++)
        by_segment[segment].add(exchange.time_in(static_cast<Segment>(segment)));
    for (size_t leg = 0; leg < legs.size(); leg++)
        by_leg[leg].add(exchange.times[leg]);
    add_stamps(doorbells, exchange.doorbells);
    add_stamps(interrupts, exchange.interrupts);
    accumulate(sums_[Histogram::bucket_of(exchange.total)], {1, exchange.times});
}

Neighbourhood Breakdown::around(const ExplainedPercentile& percentile) const
{
    Neighbourhood mean;
    const size_t last = Histogram::bucket_of(total.quantile(percentile.to));
    for (size_t bucket = Histogram::bucket_of(total.quantile(percentile.from)); bucket <= last;
         bucket++)
        accumulate(mean, sums_[bucket]);

    const auto count = static_cast<Nanos>(std::max<uint64_t>(mean.exchanges, 1));
    for (Nanos& time : mean.times)
        time = (time + count / 2) / count;
    return mean;
}

} // namespace wirelat
