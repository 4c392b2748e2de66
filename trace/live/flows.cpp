// SPDX-License-Identifier: MIT
#include "trace/collect/containers.hpp"
#include "trace/collect/probes.hpp"
#include "trace/live/live.hpp"
#include "trace/live/screen.hpp"
#include "trace/live/time_of_day.hpp"
#include "trace/report/gaps_text.hpp"
#include "user/measure/units.hpp"
#include "user/system/process.hpp"

namespace wirelat {
namespace {

constexpr Nanos interval = second;

/// A screen that showed only the last interval would flicker, and lose a spike at once.
constexpr size_t intervals_on_screen = 5;

class FlowWatch {
public:
    FlowWatch(const LiveOptions& options, size_t intervals)
        : scope_(options.filters),
          probes_(scope_, {.tallies = ProbeOptions::Tallies::by_pid_and_server}),
          containers_([this](uint64_t cgroup) { return probes_.cgroup_name(cgroup); }),
          table_(intervals, now()), deadline_(options.deadline())
    {
    }

    /// Calls `wait` with the time that is left, until the interval is over or it returns false.
    /// Returns false if that was the last interval.
    bool sit_out_interval(const std::function<bool(Nanos)>& wait) const
    {
        const Nanos end = std::min(now() + interval, deadline_);
        for (Nanos left = end - now(); left > 0; left = end - now())
            if (stop_requested() || !wait(left))
                return false;
        return end != deadline_;
    }

    std::vector<FlowRow> take_rows()
    {
        const Nanos time = now();
        probes_.take_tallies([&](const wl_tally_key& key, const wl_tally& tally) {
            table_.add(name_flow(key, containers_.name_of(key.owner)), tally);
        });
        table_.end_interval(time);
        return table_.rows();
    }

    [[nodiscard]] const Probes& probes() const { return probes_; }

private:
    Scope scope_;
    Probes probes_;
    Containers containers_;
    FlowTable table_;
    Nanos deadline_;
};

std::string note_on(const Accounts& accounts)
{
    uint64_t missed = 0;
    uint64_t dropped = 0;
    for (const auto& [reason, count] : accounts.gaps)
        missed += count;
    for (const auto& [kind, count] : accounts.drops)
        dropped += count;
    return fmt::format("{}  last {} s  so far {} missed, {} dropped", time_of_day(now(), false),
                       intervals_on_screen, format_count(missed), format_count(dropped));
}

void draw_flows(FlowWatch& watch)
{
    Screen screen;
    while (watch.sit_out_interval([&](Nanos left) { return screen.take_key(left); }))
        screen.show(watch.take_rows(), note_on(watch.probes().accounts()));
}

void print_flows(FlowWatch& watch)
{
    fmt::print("{:<8} {}\n", "TIME", plain_heading());
    for (bool goes_on = true; goes_on;) {
        check(std::fflush(stdout), "write the results");
        goes_on = watch.sit_out_interval([&](Nanos left) {
            watch.probes().wait(left + millisecond);
            return true;
        });
        std::vector<FlowRow> rows = watch.take_rows();
        sort_rows(rows, SortBy::p99);
        const std::string time = time_of_day(now(), false);
        for (const FlowRow& row : rows)
            fmt::print("{} {}\n", time, plain_row(row));
    }
}

} // namespace

void show_flows(const LiveOptions& options)
{
    catch_stop_signals();
    const bool has_screen = isatty(STDOUT_FILENO) != 0;
    FlowWatch watch(options, has_screen ? intervals_on_screen : 1);
    if (has_screen)
        draw_flows(watch);
    else
        print_flows(watch);
    std::fflush(stdout);
    if (const std::string gaps = describe_accounts(watch.probes().accounts()); !gaps.empty())
        fmt::print(stderr, "left out:\n{}", gaps);
}

} // namespace wirelat
