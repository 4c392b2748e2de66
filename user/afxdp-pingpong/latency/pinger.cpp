// SPDX-License-Identifier: MIT
// What the closed and the open loop share, and the closed loop.
#include "user/afxdp-pingpong/latency/pinger.hpp"

#include "user/system/process.hpp"

namespace wirelat {
namespace {

constexpr size_t slice_count = 10;

} // namespace

bool Pinger::measure(const PingPlan& plan, LatencyPoint& point, SampleLog* log)
{
    plan_ = plan;
    point_ = &point;
    log_ = nullptr;
    point.sizes = plan.sizes;
    point.load = plan.load;
    copy_.resize(plan.loopback && plan.loopback->copy ? sockperf::largest_message : 0);
    fastest_ = never;

    bool answering = false;
    try {
        begin(plan.warm_up);
        answering = run_closed(plan.warm_up);
        if (answering) {
            log_ = log;
            begin(plan.run);
            answering = plan.load.is_paced() ? run_open(plan.run) : run_closed(plan.run);
        }
    } catch (const Error&) {
        conclude();
        throw;
    }
    conclude();
    return answering;
}

void Pinger::begin(Limits limits)
{
    constexpr double longest_window = 1 << 22;
    const double within_timeout =
        plan_.load.per_second * static_cast<double>(plan_.timeout) / second;
    tally_.restart(static_cast<uint64_t>(
        std::min(std::max<double>(within_timeout, 2.0 * plan_.in_flight.value_or(plan_.load.burst)),
                 longest_window)));

    slices_.assign(slice_count, {});
    slice_ = 0;
    slice_length_ = {std::max<uint64_t>(limits.count / slice_count, 1),
                     limits.time / Nanos{slice_count}};
    earlier_bad_checksums_ = in_.facts().bad_checksums;
    began_ = latest_ = heard_ = last_sent_ = now();
}

void Pinger::conclude()
{
    point_->counts = tally_.counts();
    point_->counts.corrupt += in_.facts().bad_checksums - earlier_bad_checksums_;
    point_->elapsed = std::max(heard_, last_sent_) - began_;
    for (const Histogram& slice : slices_) {
        if (slice.count() == 0)
            continue;
        point_->times.merge(slice);
        point_->slice_p50.push_back(slice.quantile(0.5));
        point_->slice_p99.push_back(slice.quantile(0.99));
    }
}

bool Pinger::run_closed(Limits limits)
{
    for (uint64_t done = 0; done < limits.count && latest_ - began_ < limits.time; done++) {
        if (stop_requested())
            break;
        if (!exchange() && has_fallen_silent())
            return false;
    }
    return true;
}

/// Three requests in a row, and three seconds, without an intact reply.
bool Pinger::has_fallen_silent()
{
    constexpr Limits silence{3, 3 * second};
    return tally_.in_flight() >= silence.count && latest_ - heard_ >= silence.time &&
           latest_ - tally_.time_in_flight(silence.count) >= plan_.timeout;
}

Messages Pinger::draft(size_t count)
{
    const Messages drafts = out_.draft(count, plan_.sizes.most);
    uint64_t sequence = tally_.next_sequence();
    for (Message& message : drafts)
        message.length = plan_.sizes.of(sequence++);
    return drafts;
}

void Pinger::write(Messages drafts)
{
    uint64_t sequence = tally_.next_sequence();
    for (const Message& message : drafts) {
        sockperf::write_request(bytes_of(message), sequence++);
        if (plan_.loopback)
            sockperf::make_reply(bytes_of(message));
    }
}

bool Pinger::exchange()
{
    if (&out_ != &in_)
        out_.tidy();
    const Messages request = draft(1);
    const bool is_fresh = plan_.loopback && !plan_.loopback->preload;
    if (!is_fresh)
        write(request);
    if (plan_.loopback && plan_.loopback->preload)
        out_.preload(request);

    const Nanos sent = last_sent_ = latest_ = now();
    if (is_fresh)
        write(request);
    if (request.empty() || out_.send(request, 0) == 0)
        throw Error(ENOBUFS, "the interface has stopped sending; check its link");
    tally_.sent(sent);

    while (tally_.in_flight() != 0 && latest_ - sent < plan_.timeout) {
        const Nanos left = plan_.timeout - (latest_ - sent);
        if (!collect(std::min(left, signal_check_interval)) && stop_requested()) {
            tally_.abandon(1);
            break;
        }
    }
    return tally_.in_flight() == 0;
}

bool Pinger::collect(Nanos timeout)
{
    const Messages replies = in_.receive(timeout);
    if (!copy_.empty())
        for (const Message& reply : replies)
            std::memcpy(copy_.data(), reply.data, std::min<size_t>(reply.length, copy_.size()));
    latest_ = now();

    for (const Message& reply : replies) {
        const auto sequence = sockperf::check_reply(bytes_of(reply), plan_.sizes);
        if (sequence)
            heard_ = latest_;
        else if (tally_.is_from_before(sockperf::read_header(bytes_of(reply)).sequence))
            continue; // It has the size of an earlier point.
        if (const auto start = tally_.replied(sequence); start && sequence)
            record(*sequence, *start);
    }
    return !replies.empty();
}

void Pinger::record(uint64_t sequence, Nanos start)
{
    if (slice_ + 1 < slice_count &&
        (tally_.counts().received > (slice_ + 1) * slice_length_.count ||
         (latest_ - began_) / Nanos(slice_ + 1) > slice_length_.time))
        slice_++;
    slices_[slice_].add(latest_ - start);
    fastest_ = std::min(fastest_, latest_ - start);
    answered_.store(answered() + 1, std::memory_order_relaxed);
    if (log_ != nullptr)
        log_->add({.sequence = sequence,
                   .start = start - began_,
                   .time = latest_ - start,
                   .size = plan_.sizes.of(sequence),
                   .rate = static_cast<float>(plan_.load.per_second)});
}

} // namespace wirelat
