// SPDX-License-Identifier: MIT
#include "trace/live/screen.hpp"
#include "trace/live/time_of_day.hpp"
#include "trace/live/watch.hpp"
#include "trace/store/gaps_text.hpp"
#include "user/measure/units.hpp"
#include "user/system/process.hpp"

namespace wirelat {
namespace {

constexpr Nanos interval = second;

/// A screen that showed only the last interval would flicker, and lose a spike at once.
constexpr size_t intervals_on_screen = 5;

/// Keeps the watch going for an interval, and calls `rest` while that has nothing to do. Returns
/// false if it was the last interval, as it is when `rest` returns false.
bool sit_out_interval(Watch& watch, Nanos deadline, const std::function<bool(Nanos)>& rest)
{
    const Nanos end = std::min(now() + interval, deadline);
    for (Nanos left = end - now(); left > 0; left = end - now())
        if (stop_requested() || !rest(std::min(watch.poll(), left + millisecond)))
            return false;
    return end != deadline;
}

std::vector<FlowRow> take_rows(Watch& watch, FlowTable& table, Nanos time)
{
    watch.take_tallies([&](const wl_tally_key& key, const wl_tally& tally) {
        table.add(name_flow(key, watch.container_of(key.owner)), tally);
    });
    table.end_interval(time);
    return table.rows();
}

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

void draw_flows(Watch& watch, Nanos deadline)
{
    FlowTable table(intervals_on_screen, now());
    Screen screen;
    while (sit_out_interval(watch, deadline, [&](Nanos time) { return screen.take_key(time); }))
        screen.show(take_rows(watch, table, now()), note_on(watch.accounts()));
}

void print_flows(Watch& watch, Nanos deadline)
{
    FlowTable table(1, now());
    fmt::print("{:<8} {}\n", "TIME", plain_heading());
    for (bool goes_on = true; goes_on;) {
        check(std::fflush(stdout), "write the results");
        goes_on = sit_out_interval(watch, deadline, [&](Nanos time) {
            watch.wait(time);
            return true;
        });
        std::vector<FlowRow> rows = take_rows(watch, table, now());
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
    Watch watch(options);
    if (isatty(STDOUT_FILENO) != 0)
        draw_flows(watch, options.deadline());
    else
        print_flows(watch, options.deadline());
    std::fflush(stdout);
    if (const std::string gaps = describe_accounts(watch.accounts()); !gaps.empty())
        fmt::print(stderr, "left out:\n{}", gaps);
}

} // namespace wirelat
