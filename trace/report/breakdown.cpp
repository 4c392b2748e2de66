// SPDX-License-Identifier: MIT
#include "trace/report/breakdown.hpp"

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

void RoundTrips::add(const Exchange& exchange, const Trip& trip)
{
    const RoundTrip& times = exchange.times;
    Profile::add(trip);
    add_each(by_segment, times.in_segments(), exchange.weight);
    add_each(by_leg, times.in_legs(), exchange.weight);
    add_each(by_stage, times.in_stage, exchange.weight);

    for (const Turn* turn : {exchange.client, exchange.server})
        if (turn != nullptr)
            for (const Message* message : {&turn->request, &turn->reply})
                (message->is(Message::sent) ? doorbells : interrupts).add(*message);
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
