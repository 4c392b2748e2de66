// SPDX-License-Identifier: MIT
#include "trace/collect/causes.hpp"

#include "trace/collect/flows.hpp"
#include "trace/store/gaps_text.hpp"
#include "user/measure/units.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wirelat {
namespace {

/// The time that each cause covers, by culprit.
using Evidence = std::array<std::map<std::string, Nanos>, causes.size()>;

void note(Evidence& evidence, Cause cause, const std::string& culprit, Nanos time)
{
    if (time > 0)
        evidence[static_cast<size_t>(cause)][culprit] += time;
}

std::string cpu_name(uint32_t cpu)
{
    return fmt::format("CPU {}", cpu);
}

Nanos time_within(const wl_stall& stall, Nanos from, Nanos until)
{
    return std::clamp(as_time(stall.until), from, until) -
           std::clamp(as_time(stall.from), from, until);
}

void note_stalls(Evidence& evidence, const wl_slow& message, Nanos from, Nanos until,
                 const CgroupNames& cgroup_names)
{
    for (const wl_stall& stall : message.stalls) {
        const Nanos time = time_within(stall, from, until);
        if (time == 0)
            continue;
        if (stall.kind == WL_STALL_CPU_HELD)
            note(evidence, Cause::cpu_held, text_of(stall.task), time);
        else if (stall.kind == WL_STALL_THROTTLED)
            note(evidence, Cause::cgroup_throttle, cgroup_names(stall.cgroup), time);
        else if (stall.kind == WL_STALL_SOFTIRQ)
            note(evidence, Cause::softirq_backlog, cpu_name(stall.cpu), time);
        else if (stall.kind == WL_STALL_IDLE)
            note(evidence, Cause::idle_wake_up, cpu_name(stall.cpu), time);
    }
}

/// The time in the socket queue, less what the reader spent waiting for a CPU. The stages know
/// only of its last wait.
Nanos time_reader_was_busy(const wl_slow& message, const SlowMessage& slow, Nanos readable)
{
    Nanos known_since = slow.call;
    Nanos stalled = 0;
    for (const wl_stall& stall : message.stalls) {
        known_since = std::min(known_since, as_time(stall.from));
        stalled += time_within(stall, readable, slow.call);
    }

    // Of a reader that mostly waits, the time before the waits that were kept proves nothing.
    const Nanos in_doubt = known_since > readable && 2 * stalled > slow.call - known_since
                               ? known_since - readable
                               : 0;
    const Nanos earlier_waits = std::max<Nanos>(stalled - slow.stages[receive_stage::wake_up], 0);
    return slow.stages[receive_stage::socket_queue] - earlier_waits - in_doubt;
}

Evidence gather(const wl_slow& message, const SlowMessage& slow, const CgroupNames& cgroup_names)
{
    Evidence evidence;
    const Stages& stages = slow.stages;
    note(evidence, Cause::retransmit, "", slow.lost);
    if (slow.sent) {
        const Nanos queued = slow.call + stages[send_stage::stack] + stages[send_stage::buffer];
        note_stalls(evidence, message, slow.call, queued, cgroup_names);
        note(evidence, Cause::send_buffer, "", stages[send_stage::buffer]);
        if (const std::string kind = text_of(message.qdisc); !kind.empty())
            note(evidence, Cause::qdisc, kind + " on " + text_of(message.device),
                 stages[send_stage::qdisc]);
        return evidence;
    }

    const Nanos before_readable = stages[receive_stage::to_poll] + stages[receive_stage::stack];
    const Nanos readable = slow.call - slow.in_stages() + before_readable;
    note(evidence, Cause::softirq_backlog, cpu_name(message.timeline.cpu),
         std::min(as_time(message.timeline.in_backlog), before_readable));
    note_stalls(evidence, message, readable, never, cgroup_names);
    note(evidence, Cause::slow_reader, text_of(message.timeline.owner.process),
         time_reader_was_busy(message, slow, readable));
    return evidence;
}

} // namespace

std::string text_of(const wl_name& name)
{
    return {name.text, strnlen(name.text, sizeof name.text)};
}

SlowMessage find_cause(const wl_slow& message, const CgroupNames& cgroup_names)
{
    const wl_timeline& timeline = message.timeline;
    SlowMessage slow{.sent = timeline.is_sent != 0,
                     .size = timeline.size,
                     .call = as_time(timeline.call),
                     .lost = as_time(timeline.lost),
                     .stalled = as_time(timeline.stalled)};
    std::ranges::copy(timeline.stages, slow.stages.begin());

    const Evidence evidence = gather(message, slow, cgroup_names);
    std::array<Nanos, causes.size()> covered{};
    for (size_t cause = 0; cause < causes.size(); cause++)
        for (const auto& [culprit, time] : evidence[cause])
            covered[cause] += time;
    if (2 * std::reduce(covered.begin(), covered.end()) <= slow.total())
        return slow;

    const size_t largest = std::ranges::max_element(covered) - covered.begin();
    slow.cause = static_cast<Cause>(largest);
    slow.culprit = std::ranges::max_element(evidence[largest], {}, [](const auto& entry) {
                       return entry.second;
                   })->first;
    slow.explained = std::min(covered[largest], slow.total());
    return slow;
}

std::string describe_causes(const CauseCounts& counts, Nanos threshold)
{
    std::string text = fmt::format("messages that took over {}: {}\n", format_duration(threshold),
                                   format_count(std::reduce(counts.begin(), counts.end())));
    for (size_t cause = 0; cause < causes.size(); cause++)
        text += counted_line(counts[cause], causes[cause].meaning);
    return text;
}

} // namespace wirelat
