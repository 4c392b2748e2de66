// SPDX-License-Identifier: MIT
#include "trace/report/breakdown.hpp"

#include <cmath>

namespace wirelat {
namespace {

void add_each(std::span<Histogram> histograms, std::span<const Nanos> times, uint32_t weight)
{
    for (size_t index = 0; index < histograms.size(); index++)
        histograms[index].add(times[index], weight);
}

} // namespace

void StampSummary::add(const Message& message)
{
    const NicStamp stamp = message.nic.value_or(NicStamp{});
    by_quality[stamp.quality]++;
    if (stamp.quality == WL_BOUNDED)
        uncertainty.add(stamp.early + stamp.late);
}

void RoundTrips::add(const Exchange& exchange)
{
    const RoundTrip& times = exchange.times;
    count++;
    total.add(times.total(), exchange.weight);
    add_each(by_segment, times.in_segments(), exchange.weight);
    add_each(by_leg, times.in_legs(), exchange.weight);
    add_each(by_stage, times.in_stage, exchange.weight);

    for (const Turn* turn : {exchange.client, exchange.server})
        if (turn != nullptr)
            for (const Message* message : {&turn->request, &turn->reply})
                (message->is(Message::sent) ? doorbells : interrupts).add(*message);

    Sums& sums = sums_[Histogram::bucket_of(times.total())];
    sums.weight += exchange.weight;
    for (size_t stage = 0; stage < stages.size(); stage++)
        sums.in_stage[stage] += static_cast<double>(times.in_stage[stage]) * exchange.weight;
}

RoundTrip RoundTrips::around(const ExplainedPercentile& percentile) const
{
    Sums all;
    const size_t last = Histogram::bucket_of(total.quantile(percentile.to));
    for (size_t bucket = Histogram::bucket_of(total.quantile(percentile.from)); bucket <= last;
         bucket++) {
        all.weight += sums_[bucket].weight;
        std::ranges::transform(all.in_stage, sums_[bucket].in_stage, all.in_stage.begin(),
                               std::plus{});
    }

    RoundTrip mean;
    std::ranges::transform(all.in_stage, mean.in_stage.begin(), [&](double sum) {
        return std::llround(sum / std::max(all.weight, 1.0));
    });
    return mean;
}

void OneWay::add(const Transit& transit)
{
    count++;
    Nanos in_hosts = 0;
    if (transit.sent != nullptr) {
        add_each(sending, transit.sent->stages, transit.weight);
        doorbells.add(*transit.sent);
        in_hosts += transit.sent->in_host();
    }
    if (transit.received != nullptr) {
        add_each(receiving, transit.received->stages, transit.weight);
        interrupts.add(*transit.received);
        in_hosts += transit.received->in_host();
    }
    if (transit.fabric) {
        fabric.add(transit.fabric->value, transit.weight);
        total.add(transit.fabric->value + in_hosts, transit.weight);
        error.add(transit.fabric->error, transit.weight);
    }
}

} // namespace wirelat
