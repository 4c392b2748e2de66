// SPDX-License-Identifier: MIT
#include "trace/verdict/baseline.hpp"

#include "user/measure/units.hpp"

namespace wirelat {
namespace {

std::string format_change(Nanos change)
{
    const char* sign = change < 0 ? "-" : "+";
    return (change == 0 ? "" : sign) + format_duration(std::abs(change));
}

std::string describe(const char* name, const RoundTrip& before, const RoundTrip& after, View view)
{
    constexpr Nanos parts_alike = 20;
    const Nanos change = after.total() - before.total();
    if (std::abs(change) <= before.total() / parts_alike)
        return fmt::format("{} is within 5% of its {}", name, format_duration(before.total()));

    const size_t stage = largest_stage(change > 0 ? after - before : before - after);
    return fmt::format("{} {} from {} to {}, most of all in {} ({})", name,
                       change > 0 ? "rose" : "fell", format_duration(before.total()),
                       format_duration(after.total()), stage_phrase(stage, view),
                       format_change(after.in_stage[stage] - before.in_stage[stage]));
}

} // namespace

Outline outline_of(const Profile& profile)
{
    Outline outline;
    std::ranges::transform(explained_percentiles, outline.begin(),
                           [&](const auto& percentile) { return profile.around(percentile); });
    outline[0] = profile.usual();
    return outline;
}

std::vector<std::vector<std::string>> change_table(const Change& change, View view)
{
    std::vector<std::vector<std::string>> rows{
        {"against the baseline", "p50 before", "now", "change", "p99 before", "now", "change"}};
    const auto add_row = [&](const std::string& label, auto time_in) {
        std::vector<std::string> row{label};
        bool has_time = false;
        for (size_t column = 0; column < 2; column++) {
            const Nanos before = time_in(change.before[column]);
            const Nanos after = time_in(change.after[column]);
            row.insert(row.end(), {format_duration(before), format_duration(after),
                                   format_change(after - before)});
            has_time = has_time || before != 0 || after != 0;
        }
        if (has_time)
            rows.push_back(std::move(row));
    };
    for (size_t stage = 0; stage < stages.size(); stage++)
        add_row(stage_label(stage, view),
                [&](const RoundTrip& mean) { return mean.in_stage[stage]; });
    add_row("total", [](const RoundTrip& mean) { return mean.total(); });
    return rows;
}

std::string describe(const Change& change, View view)
{
    return fmt::format("Against the baseline, {}. {}.",
                       describe("the median", change.before[0], change.after[0], view),
                       describe("p99", change.before[1], change.after[1], view));
}

} // namespace wirelat
