// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/afxdp-pingpong/results/tables.hpp"
#include "user/page/charts.hpp"

namespace wirelat {
namespace {

constexpr size_t most_curves = 8;

std::string rate_tick(double per_second)
{
    return per_second == 0 ? "0" : format_rate(per_second, "");
}

std::string finish(Page& page, const HostSettings& host)
{
    Table table{.headings = {"Setting", "Value"}, .text_columns = 2};
    for (const auto& [name, value] : host)
        table.rows.push_back({name, value});
    page.heading("Host");
    page.table(table);
    return page.html();
}

std::string subtitle(const std::string& subject, const RunFacts& facts)
{
    return subject + ", " + facts.engine.description;
}

std::string name_of(const LatencyPoint& point)
{
    const std::string size = size_text(point.sizes) + " B";
    return point.load.is_paced() ? size + " at " + format_rate(point.load.per_second, "/s") : size;
}

void add_point(Page& page, const LatencyPoint& point)
{
    page.summary(summary_of(point));
    if (point.times.count() == 0)
        return;
    std::vector<Tile> tiles;
    for (const auto& [label, fraction] :
         {std::pair{"min", 0.0}, {"p50", 0.5}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1.0}})
        tiles.push_back({label, format_duration(point.times.quantile(fraction))});
    page.tiles(tiles);

    std::vector<NamedHistogram> curves{{name_of(point), &point.times}};
    if (point.load.is_paced())
        curves.push_back({"Of it, late to send", &point.send_lag});
    page.chart("Distribution", histogram_chart(point.times));
    page.chart("Percentiles", percentile_chart(curves));
}

/// Rates go along the axis where there are several, with a chart for each size. Otherwise sizes do.
void add_sweep_charts(Page& page, std::span<const LatencyPoint> points)
{
    const bool by_rate = points.size() > 1 && points[0].sizes.most == points[1].sizes.most &&
                         points[0].load.is_paced();
    while (!points.empty()) {
        LineChart chart{.x = by_rate ? Axis{"Messages a second", Scale::log, rate_tick}
                                     : Axis{"Payload bytes", Scale::log},
                        .y = {"Time", Scale::log, duration_tick},
                        .series = {{"p50"}, {"p99"}, {"p99.9"}}};
        const sockperf::Sizes sizes = points[0].sizes;
        for (; !points.empty() && (!by_rate || points[0].sizes.most == sizes.most);
             points = points.subspan(1)) {
            const LatencyPoint& point = points[0];
            auto series = chart.series.begin();
            for (const double fraction : {0.5, 0.99, 0.999})
                (series++)->points.push_back({by_rate ? point.load.per_second : point.sizes.most,
                                              static_cast<double>(point.times.quantile(fraction))});
        }
        page.chart(by_rate ? "By rate, at " + size_text(sizes) + " bytes" : "By size",
                   line_chart(chart));
    }
}

void add_sweep(Page& page, const LatencyResult& result)
{
    add_sweep_charts(page, result.points);

    std::vector<NamedHistogram> curves;
    std::vector<CaptionedChart> distributions;
    const size_t stride = (result.points.size() + most_curves - 1) / most_curves;
    for (const LatencyPoint& point : result.points) {
        if (distributions.size() % stride == 0)
            curves.push_back({name_of(point), &point.times});
        distributions.push_back({name_of(point), histogram_chart(point.times, Size::small)});
    }
    page.chart("Percentiles", percentile_chart(curves));
    page.table(point_table(result));
    page.heading("Distributions");
    page.charts(distributions);
}

} // namespace

std::string as_html(const LatencyResult& result)
{
    Page page(result.one_way ? "One-way times" : "Full round trips",
              subtitle(result.subject, result.facts));
    if (result.is_sweep)
        add_sweep(page, result);
    else
        add_point(page, result.points.at(0));
    return finish(page, result.facts.host);
}

std::string as_html(const StreamResult& result)
{
    Page page(result.receives ? "Stream received" : "Stream sent",
              subtitle(result.subject, result.facts));
    page.summary(summary_of(result));

    Table table{.headings = interval_headings(result.receives)};
    const Row total = interval_row(result.total, result.receives, result.line_bits);
    page.tiles({{"Packets", total[1]},
                {"Payload", total[2]},
                {"On the wire", total[3]},
                {"Of the line", total[4]}});

    constexpr size_t most_dots = 100;
    LineChart chart{
        .x = {"Seconds"},
        .y = {"Packets a second", Scale::linear, rate_tick},
        .series = {{result.receives ? "Received" : "Sent"}, {result.receives ? "Lost" : "Dropped"}},
        .has_dots = result.intervals.size() <= most_dots};
    for (const Interval& interval : result.intervals) {
        const double end = static_cast<double>(interval.start + interval.length) / second;
        const uint64_t lost =
            result.receives ? std::max<int64_t>(interval.lost, 0) : interval.nic_drops;
        chart.series[0].points.push_back({end, interval.per_second(interval.messages)});
        chart.series[1].points.push_back({end, interval.per_second(lost)});
        table.rows.push_back(interval_row(interval, result.receives, result.line_bits));
    }
    page.chart("Over time", line_chart(chart));
    page.table(table);
    return finish(page, result.facts.host);
}

std::string as_html(const SearchResult& result)
{
    Page page("Highest rate with no loss", subtitle(result.subject, result.facts));
    page.summary(summary_of(result));

    Series lost{"Lost"};
    for (const Trial& trial : result.trials)
        lost.points.push_back(
            {trial.per_second(trial.sent), trial.per_second(trial.sent - trial.received)});
    std::ranges::sort(lost.points, {}, &Point::x);
    page.chart("Loss by rate", line_chart({.x = {"Sent a second", Scale::linear, rate_tick},
                                           .y = {"Lost a second", Scale::linear, rate_tick},
                                           .series = {lost}}));
    page.table(trial_table(result));
    return finish(page, result.facts.host);
}

std::string as_html(const SweepResult& result)
{
    Page page("Settings ranked by " + result.goal, result.subject);
    if (!result.command.empty())
        page.summary({"The winner:", result.command});

    LineChart chart{
        .x = {"Row of the table"},
        .y = {result.goal, Scale::log, result.goal == "pps" ? rate_tick : duration_tick},
        .series = {{"Finalists"}, {"Screened only"}}};
    for (const Candidate& candidate : result.ranking) {
        const Estimate& figure = candidate.figure;
        chart.x.ticks.push_back(static_cast<double>(chart.x.ticks.size() + 1));
        chart.series[candidate.is_finalist ? 0 : 1].points.push_back(
            {chart.x.ticks.back(), figure.value, Range{figure.low(), figure.high()}});
    }
    page.chart("With 95% intervals", line_chart(chart));
    page.table(ranking_table(result));
    for (const auto& [flags, reason] : result.left_out)
        page.note(fmt::format("Left out: {}: {}", flags, reason));
    return finish(page, result.host);
}

} // namespace wirelat
