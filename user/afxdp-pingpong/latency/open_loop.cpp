// SPDX-License-Identifier: MIT
// Requests at a rate. Each is timed from when it was due, whatever kept it from leaving then.
//
// A stalled peer's ring or socket overflows, and the lost requests would be the very ones that show
// the stall. So only about as many go unanswered as a small buffer holds, and the rest wait here.
#include "user/afxdp-pingpong/latency/pinger.hpp"
#include "user/system/process.hpp"

namespace wirelat {
namespace {

constexpr size_t most_at_once = 64;

/// What fits in half of a socket's default buffer, with the kernel's overhead.
uint64_t buffered_messages(uint32_t size)
{
    constexpr uint32_t room = 128 << 10;
    return std::clamp<uint64_t>(room / (2 * size + 768), 4, 128);
}

} // namespace

size_t Pinger::allowance()
{
    // Until the first reply, nothing says how many the path itself holds.
    constexpr Nanos longest_path = 100 * millisecond;
    const auto on_the_way = static_cast<uint64_t>(
        plan_.load.per_second * 4 * static_cast<double>(std::min(fastest_, longest_path)) / second);
    const uint64_t limit = plan_.in_flight.value_or(buffered_messages(plan_.sizes.most) +
                                                    plan_.load.burst + on_the_way);
    if (tally_.in_flight() < limit)
        return limit - tally_.in_flight();

    // They may all be lost, and then only the reply to a further one can tell us.
    held_until_ = latest_;
    const Nanos pause =
        plan_.in_flight ? plan_.timeout : std::max(millisecond, (latest_ - heard_) / 8);
    return latest_ - last_sent_ >= pause ? 1 : 0;
}

size_t Pinger::send_due(Schedule& schedule, size_t most)
{
    const Messages drafts = most == 0 ? Messages() : draft(most);
    if (drafts.empty())
        return 0;
    write(drafts);

    const size_t sent = out_.send(drafts, 0);
    for (size_t index = 0; index < sent; index++, schedule.advance()) {
        tally_.sent(schedule.next());
        point_->send_lag.add(latest_ - schedule.next());
        point_->held_back += schedule.next() <= held_until_ ? 1 : 0;
        last_sent_ = latest_;
    }
    return sent;
}

/// A wait may overrun, which would be charged to the next request. So the last stretch is polled.
Nanos Pinger::wait_before(Nanos due) const
{
    constexpr Nanos margin = 300 * microsecond;
    const bool wakes_for_reply = plan_.sleeps && tally_.in_flight() != 0;
    return std::clamp<Nanos>(due - latest_ - (wakes_for_reply ? 0 : margin), 0,
                             signal_check_interval);
}

bool Pinger::run_open(Limits limits)
{
    Schedule schedule(plan_.load, began_);
    const Nanos end = limits.time == never ? never : began_ + limits.time;
    const auto left = [&] {
        return schedule.next() < end ? limits.count - tally_.counts().sent : 0;
    };

    while (left() != 0 && !stop_requested()) {
        if (latest_ - plan_.timeout > end) {
            const double due =
                plan_.load.per_second * static_cast<double>(end - schedule.next()) / second;
            point_->unsent = std::min(left(), static_cast<uint64_t>(std::ceil(due)));
            break;
        }
        if (schedule.next() <= latest_) {
            const size_t most = std::min({allowance(), left(), most_at_once});
            send_due(schedule, schedule.count_due(std::min(latest_, end - 1), most));
        }
        if (!collect(left() != 0 ? wait_before(schedule.next()) : 0) && has_fallen_silent())
            return false;
    }
    await_stragglers();
    return true;
}

void Pinger::await_stragglers()
{
    // A duplicate of the last reply is on its heels.
    constexpr Nanos grace = 10 * millisecond;
    while (true) {
        const Nanos patience =
            stop_requested() ? std::min(plan_.timeout, signal_check_interval) : plan_.timeout;
        const Nanos until = tally_.counts().lost() == 0 ? heard_ + grace : last_sent_ + patience;
        if (latest_ >= until)
            break;
        collect(std::min(until - latest_, signal_check_interval));
    }

    uint64_t overdue = 0;
    while (stop_requested() && overdue < tally_.in_flight() &&
           latest_ - tally_.time_in_flight(overdue + 1) >= plan_.timeout)
        overdue++;
    if (stop_requested())
        tally_.abandon(tally_.in_flight() - overdue);
}

} // namespace wirelat
