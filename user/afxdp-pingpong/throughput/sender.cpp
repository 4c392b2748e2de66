// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/throughput/sender.hpp"

#include "user/system/process.hpp"

namespace wirelat {
namespace {

/// Any path keeps up with such a stream, and paces it more evenly without segmentation.
bool is_slow(const std::vector<Rate>& rates, const sockperf::Sizes& sizes)
{
    constexpr double most = 100'000;
    constexpr uint32_t least_overhead = 66;
    if (rates.empty() || rates[0].unit == Rate::Of::line)
        return false;
    const double bits = rates[0].unit == Rate::Of::bits ? 8 * (sizes.least + least_overhead) : 1;
    return rates[0].value / bits <= most;
}

} // namespace

Sender::Sender(const Rig& rig, uint32_t thread)
    : rig_(rig), engine_(*rig.engines[thread]), thread_(thread), threads_(rig.cpus.threads()),
      ipv4_(rig.is_ipv4()),
      sent_((rig.options.engine.plan.port_count - thread + threads_ - 1) / threads_)
{
}

SendPlan Sender::share_of(const SendPlan& whole) const
{
    SendPlan share = whole;
    share.load.per_second /= threads_;
    if (whole.count != UINT64_MAX)
        share.count = (whole.count + threads_ - 1 - thread_) / threads_;
    return share;
}

void Sender::run(const SendPlan& whole, Nanos start, Gauge& gauge)
{
    // Being a moment behind at the end does not cut a paced stream short.
    constexpr Nanos grace = 50 * millisecond;
    constexpr Nanos longest_stall = 10 * second;
    constexpr size_t most_paced = 128;

    const SendPlan plan = share_of(whole);
    const bool paced = plan.load.is_paced();
    const Nanos end = plan.time == never ? never : start + plan.time;
    const uint64_t fair_batch = std::clamp<uint64_t>(plan.count / sent_.size(), 1, largest_batch);
    const double stagger = plan.load.per_second > 0 ? thread_ / whole.load.per_second * second : 0;
    Schedule schedule(plan.load, start + std::llround(stagger), thread_);
    Traffic traffic{.flows = sent_.size(), .first = start};
    Nanos stuck_since = never;

    while (traffic.messages < plan.count && schedule.next() < end && !stop_requested()) {
        const Nanos time = now();
        if (time - (paced ? grace : 0) >= end)
            break;
        size_t most = std::min(plan.count - traffic.messages, fair_batch);
        if (paced)
            most = schedule.count_due(std::min(time, end - 1), std::min(most, most_paced));
        if (most == 0) {
            idle_until(schedule.next(), time);
            continue;
        }
        const size_t sent = send_batch(plan, most, traffic);
        for (size_t index = 0; paced && index < sent; index++)
            schedule.advance();
        stuck_since = sent != 0 ? never : std::min(stuck_since, time);
        traffic.last = time;
        if (time - longest_stall > stuck_since)
            throw Error(ETIMEDOUT, "{}: nothing has left for {}; check the link and the sink",
                        rig_.interface.label, format_duration(longest_stall));
        gauge.show(traffic);
    }

    // At a rate, the last message has the time until the next would be due.
    traffic.last = now();
    gauge.show(traffic);
    engine_.flush();
    traffic.last = std::max(now(), std::min(schedule.next(), end));
    gauge.show(traffic);
}

size_t Sender::send_batch(const SendPlan& plan, size_t most, Traffic& traffic)
{
    const uint32_t flow = turn_ * threads_ + thread_;
    const Messages drafts =
        engine_.draft(most, plan.capture != nullptr ? plan.capture->longest() : plan.sizes.most);
    uint64_t sequence = sent_[turn_];
    size_t place = traffic.messages;
    for (Message& message : drafts) {
        if (plan.capture != nullptr) {
            const auto captured = plan.capture->message(place++ % plan.capture->count());
            std::ranges::copy(captured, message.data);
            message.length = captured.size();
        } else {
            message.length = plan.sizes.of(++sequence);
            sockperf::write_header(bytes_of(message), sequence, WL_SOCKPERF_FROM_CLIENT);
        }
        lengths_[&message - drafts.data()] = message.length;
    }

    const size_t sent = drafts.empty() ? 0 : engine_.send(drafts, flow);
    for (const uint32_t length : std::span(lengths_).first(sent)) {
        traffic.payload_bytes += length;
        traffic.wire_bytes += rig_.wire.bytes(length, ipv4_);
    }
    traffic.messages += sent;
    sent_[turn_] += sent;

    // One flow that is stuck must not hold up the others for long.
    if (sent == 0)
        engine_.wait_for_room(flow, sent_.size() == 1 ? signal_check_interval : 100 * microsecond);
    turn_ = turn_ + 1 == sent_.size() ? 0 : turn_ + 1;
    return sent;
}

void Sender::idle_until(Nanos due, Nanos time) const
{
    engine_.tidy();

    // A sleep may overrun, so the last stretch is spun.
    const wirelat_wait wait = rig_.options.engine.plan.wait;
    const Nanos margin = wait == WIRELAT_WAIT_SLEEP ? 0 : 200 * microsecond;
    if (due - time > margin && (wait == WIRELAT_WAIT_AUTO || wait == WIRELAT_WAIT_SLEEP))
        sleep_for(std::min(due - time - margin, signal_check_interval));
}

CommonOptions as_sender(const Options& options, const SendPlan& plan)
{
    CommonOptions common = options.common;
    if (options.traffic.peer)
        common = as_client(common, *options.traffic.peer);
    else
        common.engine.plan.role = Role::inject;

    const uint32_t threads = common.thread_count();
    common.engine.plan.port_count = options.stream.flows.value_or(threads);
    if (common.engine.plan.port_count < threads)
        throw Error(EINVAL, "{0} threads need a flow each; pass --flows {0} or more", threads);

    common.engine.is_flat_out = options.traffic.rates.empty() && !options.stream.find_max;
    if (is_slow(options.traffic.rates, plan.sizes))
        common.engine.job = Job::send_slowly;
    else
        common.engine.job =
            plan.sizes.is_mixed() || plan.capture != nullptr ? Job::send_mixed : Job::send_alike;
    return common;
}

} // namespace wirelat
