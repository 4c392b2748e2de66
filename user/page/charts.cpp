// SPDX-License-Identifier: MIT
#include "user/page/charts.hpp"

#include "user/measure/units.hpp"

#include <cmath>

namespace wirelat {
namespace {

Markup small_print(std::string_view text)
{
    return Markup().add("<p class=\"note\">{}</p>\n", text);
}

struct Bar {
    Range times;
    uint64_t count;
};

std::vector<Bar> bars_of(const Histogram& histogram, Range range, int count)
{
    std::vector<Bar> bars;
    double from = range.from;
    uint64_t before = histogram.count_below(1);
    for (int bar = 1; bar <= count; bar++) {
        const double to = range.from * std::pow(range.to / range.from, 1.0 * bar / count);
        const uint64_t through =
            bar == count ? histogram.count() : histogram.count_below(std::llround(std::ceil(to)));
        if (through > before)
            bars.push_back({{from, to}, through - before});
        from = to;
        before = std::max(before, through);
    }
    return bars;
}

void mark_percentiles(Plot& plot, const Histogram& histogram)
{
    constexpr double label_room = 26;
    double free_from = 0;
    for (const auto& [name, fraction] : {std::pair("p50", 0.5), std::pair("p99", 0.99)}) {
        const Nanos time = histogram.quantile(fraction);
        if (time == 0)
            continue;
        const double x = plot.x(static_cast<double>(time));
        const double label = std::max(x, free_from);
        plot.drawing.add(R"(<path class="mark" d="M{:.1f} 15V{:.1f}"/>)"
                         R"(<text class="middle" x="{:.1f}" y="11">{}</text>)",
                         x, plot.y(0), label, name);
        free_from = label + label_room;
    }
}

bool fits(double value, const Axis& axis)
{
    return std::isfinite(value) && (axis.scale == Scale::linear || value > 0);
}

void take_in(std::optional<Range>& range, double value, const Axis& axis)
{
    if (fits(value, axis))
        range = Range{std::min(range ? range->from : value, value),
                      std::max(range ? range->to : value, value)};
}

void draw_series(Plot& plot, const LineChart& chart, const Series& series, size_t colour)
{
    Markup line;
    Markup marks;
    for (const auto& [x, y, error] : series.points) {
        line.add("{:.1f},{:.1f} ", plot.x(x), plot.y(y));
        if (error && std::isfinite(error->from + error->to))
            marks.add(R"(<path class="whisker" d="M{:.1f} {:.1f}h8m-4 0V{:.1f}m-4 0h8"/>)",
                      plot.x(x) - 4, plot.y(error->from), plot.y(error->to));
        if (chart.has_dots)
            marks.add(R"(<circle class="solid" cx="{:.1f}" cy="{:.1f}" r="3.5">)"
                      "<title>{} at {}: {}</title></circle>",
                      plot.x(x), plot.y(y), series.name, chart.x.label(x), chart.y.label(y));
    }
    plot.drawing.add("<g class=\"{}\"><polyline class=\"curve\" points=\"{}\"/>{}</g>\n",
                     colour_class(colour), line, marks);
}

/// The percentile chart's x is the n of "the slowest one in n".
std::string percentile_tick(double one_in)
{
    return one_in == 1 ? "min" : fmt::format("p{:.10g}", 100 - 100 / one_in);
}

} // namespace

Markup histogram_chart(const Histogram& histogram, Size size, size_t colour)
{
    if (histogram.max() == 0)
        return small_print(histogram.count() == 0 ? "No samples." : "It never took any time.");

    const auto all = static_cast<double>(histogram.count());
    const auto zeroes = static_cast<double>(histogram.count_below(1));
    const auto least = static_cast<double>(histogram.quantile((zeroes + 1) / all));
    const Range range{std::max(least, 1.0) / 1.15, static_cast<double>(histogram.max()) * 1.15};
    const std::vector<Bar> bars = bars_of(histogram, range, static_cast<int>(size.width / 6));
    const auto [shortest, tallest] = std::ranges::minmax(bars, {}, &Bar::count);

    Plot plot(size, {.scale = Scale::log, .format = duration_tick}, range,
              {.scale = Scale::log, .format = [](double share) { return format_percent(share); }},
              {std::min(static_cast<double>(shortest.count) / 3,
                        static_cast<double>(tallest.count) / 20) /
                   all,
               static_cast<double>(tallest.count) / all});
    plot.drawing.add(R"(<g class="{}">)", colour_class(colour));
    for (const auto& [times, count] : bars) {
        const double share = static_cast<double>(count) / all;
        const double height = plot.y(0) - plot.y(share);
        plot.drawing.add(R"(<rect class="solid" x="{:.1f}" y="{:.1f}" width="{:.1f}")"
                         R"( height="{:.1f}"><title>{} to {}: {} ({})</title></rect>)",
                         plot.x(times.from), plot.y(0) - height,
                         plot.x(times.to) - plot.x(times.from) - 0.7, height,
                         duration_tick(times.from), duration_tick(times.to), format_count(count),
                         format_percent(share));
    }
    plot.drawing.add("</g>\n");
    mark_percentiles(plot, histogram);

    std::string figures =
        fmt::format("p50 {}, p99 {}, max {}", format_duration(histogram.quantile(0.5)),
                    format_duration(histogram.quantile(0.99)), format_duration(histogram.max()));
    if (zeroes > 0.999 * all)
        figures +=
            fmt::format("; all but {} took no time", format_count(std::llround(all - zeroes)));
    else if (zeroes != 0)
        figures += fmt::format("; {} took no time", format_percent(zeroes / all));
    return plot.svg().add("{}", small_print(figures));
}

Markup percentile_chart(const std::vector<NamedHistogram>& histograms, Size size)
{
    LineChart chart{.x = {.scale = Scale::log, .format = percentile_tick, .ticks = {1, 2}},
                    .y = {.scale = Scale::log, .format = duration_tick},
                    .has_dots = false,
                    .size = size};
    constexpr int most_nines = 7;
    constexpr int steps_a_nine = 40;
    for (int nines = 1; nines <= most_nines; nines++)
        chart.x.ticks.push_back(std::pow(10, nines));

    for (const auto& [name, histogram, colour] : histograms) {
        Series& series = chart.series.emplace_back(Series{.name = name, .colour = colour});
        const auto count = static_cast<double>(histogram->count());
        for (int step = 0; step <= most_nines * steps_a_nine; step++) {
            const double one_in = std::pow(10, 1.0 * step / steps_a_nine);
            if (one_in >= count) {
                series.points.push_back({count, static_cast<double>(histogram->max())});
                break;
            }
            series.points.push_back(
                {one_in, static_cast<double>(histogram->quantile(1 - 1 / one_in))});
        }
    }
    return line_chart(chart);
}

Markup line_chart(const LineChart& chart)
{
    std::vector<Series> drawn = chart.series;
    std::optional<Range> across;
    std::optional<Range> up;
    take_in(up, 0, chart.y);
    for (Series& series : drawn) {
        std::erase_if(series.points, [&](const Point& point) {
            return !fits(point.x, chart.x) || !fits(point.y, chart.y);
        });
        for (const auto& [x, y, error] : series.points) {
            take_in(across, x, chart.x);
            for (const double value : {y, error ? error->from : y, error ? error->to : y})
                take_in(up, value, chart.y);
        }
    }
    if (!across || !up)
        return small_print("No samples.");

    const Range roomy = chart.y.scale == Scale::log ? Range{up->from / 1.2, up->to * 1.2}
                                                    : Range{up->from * 1.05, up->to * 1.05};
    Plot plot(chart.size, chart.x, *across, chart.y, roomy);
    std::vector<LegendEntry> entries;
    for (const Series& series : drawn) {
        entries.push_back({series.name, series.colour.value_or(entries.size())});
        draw_series(plot, chart, series, entries.back().colour);
    }
    return legend(entries).add("{}", plot.svg());
}

} // namespace wirelat
