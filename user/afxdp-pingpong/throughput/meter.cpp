// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/throughput/meter.hpp"

#include "user/afxdp-pingpong/results/tables.hpp"
#include "user/system/device.hpp"

#include <fstream>

namespace wirelat {
namespace {

/// Beyond this, neighbours are merged.
constexpr size_t most_intervals = 2048;

/// Of all CPUs, with the time in interrupts, which no process is charged for.
Nanos host_cpu_time()
{
    std::ifstream file("/proc/stat");
    std::string name;
    std::array<Nanos, 7> ticks{};
    file >> name;
    for (Nanos& count : ticks)
        file >> count;
    const auto [user, nice, system, idle, waiting, irq, softirq] = ticks;
    return (user + nice + system + irq + softirq) * (second / sysconf(_SC_CLK_TCK));
}

/// Applies `change` to each of one's counts, with the same count of the other.
template <typename Change>
void combine(Interval& one, const Interval& other, Change change)
{
    for (const auto count : {&Interval::messages, &Interval::payload_bytes, &Interval::wire_bytes,
                             &Interval::reordered, &Interval::duplicate, &Interval::unsequenced,
                             &Interval::nic_drops, &Interval::ring_drops, &Interval::socket_drops})
        one.*count = change(one.*count, other.*count);
    for (const auto count : {&Interval::lost, &Interval::length, &Interval::watched,
                             &Interval::cpu_time, &Interval::host_cpu_time})
        one.*count = change(one.*count, other.*count);
    if (other.interrupts)
        one.interrupts = change(one.interrupts.value_or(0), *other.interrupts);
}

/// A reset of the NIC may start its counters again.
Interval growth(Interval earlier, Interval later)
{
    if (later.nic_drops < earlier.nic_drops)
        earlier.nic_drops = 0;
    if (later.interrupts < earlier.interrupts)
        earlier.interrupts.reset();
    combine(later, earlier, std::minus());
    return later;
}

/// Until a stream has begun, what the NIC drops is none of it.
bool is_quiet(const Interval& interval, const Interval& so_far)
{
    return interval.messages == 0 && interval.lost == 0 && interval.ring_drops == 0 &&
           interval.socket_drops == 0 && (interval.nic_drops == 0 || so_far.messages == 0);
}

} // namespace

Meter::Meter(const Rig& rig, Nanos interval, bool receives)
    : rig_(rig), nic_(query_nic(rig.nic)), period_(interval), gauges_(rig.engines.size()),
      result_{.receives = receives, .line_bits = rig.wire.line_bits()}
{
    previous_ = read().totals;
    ticker_.emplace(rig.cpus, now(), [this] { return tick(); });
}

Traffic Meter::traffic() const
{
    Traffic all;
    for (const Gauge& gauge : gauges_) {
        const Traffic part = gauge.read();
        for (const auto count :
             {&Traffic::messages, &Traffic::payload_bytes, &Traffic::flows, &Traffic::at_first})
            all.*count += part.*count;
        all.wire_bytes += part.wire_bytes;
        for (const auto count :
             {&SequenceCounts::reordered, &SequenceCounts::duplicate, &SequenceCounts::untracked})
            all.sequences.*count += part.sequences.*count;
        all.sequences.lost += part.sequences.lost;
        all.first = std::min(all.first, part.first);
        all.last = std::max(all.last, part.last);
    }
    return all;
}

Meter::Reading Meter::read() const
{
    const Traffic all = traffic();
    Interval totals{.messages = all.messages,
                    .payload_bytes = all.payload_bytes,
                    .wire_bytes = static_cast<uint64_t>(std::llround(all.wire_bytes)),
                    .lost = all.sequences.lost,
                    .reordered = all.sequences.reordered,
                    .duplicate = all.sequences.duplicate,
                    .unsequenced = all.sequences.untracked};

    // An interface that is gone keeps its last counts.
    try {
        const Drops drops = find_interface(rig_.nic.index).drops;
        totals.nic_drops = result_.receives ? drops.rx_nic : drops.tx;
    } catch (const Error&) {
        totals.nic_drops = previous_.nic_drops;
    }
    if (result_.receives) {
        const EngineCounts counts = rig_.counts();
        totals.ring_drops = counts.ring_drops;
        totals.socket_drops = counts.socket_drops;

        // Nothing comes after the last messages to show their gap, but we know what we dropped.
        totals.lost =
            std::max(totals.lost, static_cast<int64_t>(counts.ring_drops + counts.socket_drops));
    }
    totals.watched = now();
    totals.cpu_time = now(CLOCK_PROCESS_CPUTIME_ID);
    totals.host_cpu_time = host_cpu_time();
    totals.interrupts = count_interrupts(nic_);
    return {all, totals};
}

Nanos Meter::tick()
{
    const Reading reading = read();
    if (!began_ && reading.traffic.first == never) {
        // The wait for a stream to begin is no part of it.
        previous_.watched = reading.totals.watched;
        previous_.cpu_time = reading.totals.cpu_time;
        previous_.host_cpu_time = reading.totals.host_cpu_time;
        previous_.interrupts = reading.totals.interrupts;
        return now() + std::min(period_, 50 * millisecond);
    }

    const Nanos began = began_.value_or(reading.traffic.first);
    if (std::exchange(began_, began))
        close_interval(reading, reading.totals.watched - began);
    return began + ((now() - began) / period_ + 1) * period_;
}

void Meter::close_interval(const Reading& reading, Nanos end)
{
    Interval interval = growth(std::exchange(previous_, reading.totals), reading.totals);
    interval.start = std::exchange(closed_until_, end);
    interval.length = end - interval.start;
    keep(interval);
    if (is_quiet(interval, result_.total))
        return;

    FILE* stream = rig_.options.json ? stderr : stdout;
    if (result_.total.watched == 0)
        fmt::print(stream, "{}", interval_line(interval_headings(result_.receives)));
    fmt::print(stream, "{}",
               interval_line(interval_row(interval, result_.receives, result_.line_bits)));
    check(std::fflush(stream), "write the results");
    combine(result_.total, interval, std::plus());
}

void Meter::keep(const Interval& interval)
{
    std::vector<Interval>& kept = result_.intervals;
    if (closed_++ % stride_ != 0) {
        combine(kept.back(), interval, std::plus());
        return;
    }
    if (kept.size() == most_intervals) {
        for (size_t index = 0; index < most_intervals / 2; index++) {
            kept[index] = kept[2 * index];
            combine(kept[index], kept[2 * index + 1], std::plus());
        }
        kept.resize(most_intervals / 2);
        stride_ *= 2;
    }
    kept.push_back(interval);
}

StreamResult Meter::finish()
{
    ticker_.reset();
    const Reading reading = read();
    const Traffic& all = reading.traffic;
    const Nanos length = all.first == never ? 0 : all.last - began_.value_or(all.first);

    // A sliver at the end would have a rate that means nothing, so it joins the interval before.
    std::vector<Interval>& kept = result_.intervals;
    if (!kept.empty() && length - closed_until_ < period_ / 10) {
        const Interval sliver = growth(previous_, reading.totals);
        combine(kept.back(), sliver, std::plus());
        if (!is_quiet(sliver, result_.total))
            combine(result_.total, sliver, std::plus());
    } else {
        close_interval(reading, length);
    }
    while (!kept.empty() && kept.back().messages == 0 && kept.back().lost == 0)
        kept.pop_back();
    if (!kept.empty())
        kept.back().length = std::max<Nanos>(length - kept.back().start, 0);

    const auto messages = static_cast<double>(reading.totals.messages);
    const double timed = messages - static_cast<double>(all.at_first);
    result_.total.length =
        timed > 0 ? std::llround(static_cast<double>(length) * messages / timed) : 0;
    result_.flows = all.flows;
    result_.facts = rig_.facts();
    for (const Gauge& gauge : gauges_)
        result_.by_thread.push_back(gauge.read().messages);
    return result_;
}

} // namespace wirelat
