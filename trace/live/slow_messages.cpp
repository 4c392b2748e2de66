// SPDX-License-Identifier: MIT
#include "trace/collect/host_faults.hpp"
#include "trace/collect/timings.hpp"
#include "trace/live/time_of_day.hpp"
#include "trace/live/watch.hpp"
#include "trace/store/gaps_text.hpp"
#include "user/measure/units.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

namespace wirelat {
namespace {

std::string describe_cause(const SlowMessage& slow)
{
    std::string text = reason_for(slow.cause).meaning;
    if (!slow.culprit.empty())
        text += fmt::format(" ({})", printable(slow.culprit));
    if (slow.cause != Cause::unexplained)
        text += ", " + format_duration(slow.explained);
    return text;
}

std::string describe_timeline(const SlowMessage& slow)
{
    std::string text;
    const auto add = [&](std::string_view what, Nanos time) {
        if (time != 0)
            text += fmt::format("{}{} {}", text.empty() ? "" : " > ", what, format_duration(time));
    };
    add("behind a lost segment", slow.sent ? 0 : slow.lost);
    const std::span names = timed_stages(slow.sent);
    for (size_t stage = 0; stage < names.size(); stage++)
        add(names[stage].meaning, slow.stages[stage]);
    add("until it was sent again", slow.sent ? slow.lost : 0);
    add("read, but no CPU", slow.stalled);
    return text;
}

void print(const wl_timeline& timeline, const SlowMessage& slow, const std::string& container)
{
    const wl_flow& flow = timeline.flow;
    fmt::print("{}  {}  {}\n  {}[{}]{} {} {} bytes, {} {} {} {}\n  {}\n",
               time_of_day(slow.began(), true), format_duration(slow.total()), describe_cause(slow),
               printable(text_of(timeline.owner.process)), timeline.owner.pid,
               container.empty() ? "" : " in " + printable(container),
               slow.sent ? "sent" : "received", format_count(slow.size),
               timeline.is_tcp != 0 ? "TCP" : "UDP", to_text(flow.local, flow.local_port),
               slow.sent ? "->" : "<-", to_text(flow.remote, flow.remote_port),
               describe_timeline(slow));
}

} // namespace

void show_slow_messages(const LiveOptions& options, Nanos threshold)
{
    catch_stop_signals();
    Watch watch(options);
    fmt::print(stderr, "watching for messages that take over {}{}\n", format_duration(threshold),
               options.time_limit ? "" : "; Ctrl-C stops");

    CauseCounts by_cause{};
    const auto print_new = [&] {
        for (const auto& [timeline, message] : std::exchange(watch.slow, {})) {
            print(timeline, message, watch.container_of(timeline.owner));
            by_cause[static_cast<size_t>(message.cause)]++;
        }
        check(std::fflush(stdout), "write the results");
    };
    for (const Nanos deadline = options.deadline(); now() < deadline && !stop_requested();) {
        const Nanos rest = watch.poll();
        print_new();
        watch.wait(rest);
    }
    watch.finish();
    print_new();
    fmt::print(stderr, "{}", describe_causes(by_cause, threshold));
    if (const std::string gaps = describe_accounts(watch.accounts()); !gaps.empty())
        fmt::print(stderr, "left out:\n{}", gaps);
    mention_host_faults(options.filters);
}

} // namespace wirelat
