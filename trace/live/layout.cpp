// SPDX-License-Identifier: MIT
#include "trace/live/layout.hpp"

#include "user/measure/columns.hpp"
#include "user/measure/units.hpp"
#include "user/system/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace wirelat {
namespace {

using Style = Span::Style;

constexpr const char* plain_columns = "{:>7} {:<15} {:<16} {:<5} {:<21} {:<3} {:>9} {:>9} {:>9} {}";

size_t mark_of(bool sent, size_t stage)
{
    constexpr std::array<size_t, WL_STAGES> of_sends{1, 5, 6};
    return sent ? of_sends[stage] : stage;
}

std::string one_word(const std::string& name)
{
    std::string word;
    for (const char letter : name)
        word += letter == ' ' ? "\\x20" : std::string(1, letter);
    return word.empty() ? "-" : word;
}

std::string rate_text(double per_second)
{
    return std::string(trim(format_rate(per_second, "")));
}

struct Widths {
    size_t process = 7;
    size_t container = 9;
    size_t endpoint = 4;
    size_t bar = 0;
};

/// The names get what they need, as long as that leaves a bar.
Widths share_out(std::span<const FlowRow> rows, size_t width)
{
    constexpr size_t figures = 40;
    constexpr size_t shortest_bar = 8;
    constexpr size_t longest_bar = 50;
    constexpr size_t narrowest = 10;
    Widths widths;
    for (const FlowRow& row : rows) {
        widths.process = std::max(widths.process, display_width(row.name.process));
        widths.container = std::max(widths.container, display_width(row.name.container));
        widths.endpoint = std::max(widths.endpoint, row.name.endpoint().size());
    }
    const auto taken = [&] {
        return figures + widths.process + widths.container + widths.endpoint;
    };
    for (const auto& [column, least] : {std::pair{&widths.container, size_t{12}},
                                        {&widths.process, size_t{15}},
                                        {&widths.container, narrowest},
                                        {&widths.endpoint, narrowest},
                                        {&widths.process, narrowest}})
        while (taken() + shortest_bar > width && *column > least)
            --*column;
    widths.bar = std::min(width - std::min(taken(), width), longest_bar);
    return widths;
}

std::string draw_buckets(const Buckets& buckets, size_t first, size_t columns, size_t step)
{
    constexpr std::array blocks{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::vector<uint64_t> counts(columns);
    for (size_t bucket = 0; bucket < WL_BUCKETS; bucket++)
        counts[std::min((bucket - std::min(bucket, first)) / step, columns - 1)] +=
            buckets.counts[bucket];

    // Heights are logarithmic, or the tail would not show.
    const double tallest = std::log1p(static_cast<double>(std::ranges::max(counts)));
    std::string text;
    for (const uint64_t count : counts)
        text += blocks[count == 0 ? 0
                                  : static_cast<size_t>(std::ceil(
                                        std::log1p(static_cast<double>(count)) / tallest * 8))];
    return text;
}

/// For the buckets up to `end`, `step` to a column.
std::string draw_axis(size_t end, size_t step)
{
    std::string axis;
    constexpr std::array decades{"100ns", "1us",   "10us", "100us", "1ms",
                                 "10ms",  "100ms", "1s",   "10s"};
    for (size_t decade = step == 1 ? 0 : 1; decade * buckets_a_decade < end;
         decade += step == 5 ? 3 : step) {
        axis.resize(decade * buckets_a_decade / step, ' ');
        axis += std::string("|") + decades[decade];
    }
    axis.resize(std::max(axis.size(), end / step), ' ');
    return axis;
}

} // namespace

std::string plain_heading()
{
    return fmt::format(plain_columns, "PID", "PROCESS", "CONTAINER", "PROTO", "SERVER", "WAY",
                       "PER_S", "P50_NS", "P99_NS", "STAGES");
}

std::string plain_row(const FlowRow& row)
{
    const FlowName& name = row.name;
    const std::span stages = timed_stages(name.sent);
    const auto percent = row.shares(100);
    std::string shares;
    for (size_t stage = 0; stage < stages.size(); stage++)
        shares +=
            fmt::format("{}{}={}%", stage == 0 ? "" : ",", stages[stage].name, percent[stage]);

    const std::string endpoint = name.endpoint();
    const size_t space = endpoint.find(' ');
    return fmt::format(plain_columns, name.pid, one_word(name.process), one_word(name.container),
                       endpoint.substr(0, space), endpoint.substr(space + 1),
                       name.sent ? "out" : "in", fmt::format("{:.1f}", row.rate), row.p50, row.p99,
                       shares);
}

std::vector<Line> lay_out_table(std::span<const FlowRow> rows, size_t first, size_t selected,
                                size_t width, size_t height)
{
    const Widths widths = share_out(rows, width);
    const auto columns = [&](const auto& pid, std::string_view process, std::string_view container,
                             std::string_view endpoint, const auto&... figures) {
        return fmt::format("{:>7} {} {} {} {:<3} {:>7} {:>7} {:>7}  ", pid,
                           fit(process, widths.process), fit(container, widths.container),
                           fit(endpoint, widths.endpoint, Keep::end), figures...);
    };

    std::vector<Line> lines{
        {{columns("PID", "PROCESS", "CONTAINER", "FLOW", "WAY", "PER S", "P50", "P99") +
              fmt::format("{:<{}}", "STAGES", widths.bar),
          Style::heading}}};
    for (size_t index = first; index < rows.size() && lines.size() < height; index++) {
        const FlowRow& row = rows[index];
        const FlowName& name = row.name;
        Line& line = lines.emplace_back();
        line.push_back({columns(name.pid, name.process, name.container, name.endpoint(),
                                name.sent ? "out" : "in", rate_text(row.rate),
                                format_duration(row.p50), format_duration(row.p99)),
                        index == selected ? Style::selected : Style::plain});
        const auto lengths = row.shares(widths.bar);
        for (size_t stage = 0; stage < timed_stages(name.sent).size(); stage++) {
            const size_t mark = mark_of(name.sent, stage);
            line.push_back(
                {std::string(lengths[stage], stage_marks[mark].letter), Style::stage, mark});
        }
    }
    return lines;
}

Line lay_out_legend()
{
    Line line;
    for (size_t mark = 0; mark < stage_marks.size(); mark++) {
        line.push_back({std::string(1, stage_marks[mark].letter), Style::stage, mark});
        line.push_back({fmt::format(" {} ", stage_marks[mark].meaning)});
    }
    return line;
}

std::vector<Line> lay_out_histograms(std::span<const FlowRow* const> rows, size_t width)
{
    const bool is_wide = width >= 100;
    const auto figures = [&](std::string_view what, const auto& p50, const auto& p99,
                             const auto& p999) {
        return fmt::format("{:<25} {:>7} {:>7} ", what, p50, p99) +
               (is_wide ? fmt::format("{:>7}  ", p999) : "");
    };
    const size_t figures_width = figures("", "", "", "").size();

    // From 100 ns to the end of the slowest decade in use.
    size_t end = 3 * buckets_a_decade;
    for (const FlowRow* row : rows)
        for (size_t bucket = end; bucket < WL_BUCKETS; bucket++)
            if (row->timings.total.counts[bucket] != 0)
                end = (bucket / buckets_a_decade + 1) * buckets_a_decade;
    const size_t room = std::max(width, figures_width + 18) - figures_width;
    const size_t needed = (end + room - 1) / room;
    const size_t step = needed <= 2 ? needed : 5;
    const size_t columns = end / step;

    const std::string axis = draw_axis(end, step);

    std::vector<Line> lines;
    for (const FlowRow* row : rows) {
        const bool sent = row->name.sent;
        const std::string title =
            fmt::format("{}, {} a second", sent ? "out" : "in", rate_text(row->rate));
        lines.emplace_back();
        lines.push_back({{figures(title, "P50", "P99", "P99.9") + axis, Style::heading}});
        const auto add = [&](std::string_view what, const Buckets& buckets) {
            lines.push_back({{figures(what, format_duration(buckets.quantile(0.5)),
                                      format_duration(buckets.quantile(0.99)),
                                      format_duration(buckets.quantile(0.999))) +
                              (buckets.sum == 0 ? "" : draw_buckets(buckets, 1, columns, step))}});
        };
        add(sent ? "send call to driver" : "interrupt to receive", row->timings.total);
        const std::span stages = timed_stages(sent);
        for (size_t stage = 0; stage < stages.size(); stage++)
            add(stages[stage].meaning, row->timings.stages[stage]);
    }
    return lines;
}

} // namespace wirelat
