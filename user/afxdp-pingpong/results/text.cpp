// SPDX-License-Identifier: MIT
#include "user/system/text.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/afxdp-pingpong/results/tables.hpp"
#include "user/measure/distribution.hpp"

namespace wirelat {
namespace {

std::string as_lines(const std::vector<std::string>& sentences)
{
    std::string text;
    for (const std::string& sentence : sentences)
        text += sentence + '\n';
    return text;
}

std::string point_text(const LatencyResult& result, const LatencyPoint& point)
{
    std::string text = as_lines(summary_of(point));
    if (point.counts.received == 0)
        return text;
    text += '\n' + distribution_heading(fmt::format("mode: {}", result.facts.engine.mode));
    text += distribution_row(result.one_way ? "one way" : "full round trip", point.times);
    if (point.load.is_paced())
        text += distribution_row("  of it, late to send", point.send_lag);
    return text + '\n' + draw_histogram(point.times);
}

std::string sweep_text(const LatencyResult& result)
{
    std::string text =
        fmt::format("{}, mode: {}\n{}", result.one_way ? "One way" : "Full round trips",
                    result.facts.engine.mode, table_text(point_table(result)));
    for (const LatencyPoint& point : result.points)
        if (point.unsent != 0)
            text += fmt::format("{} bytes at {}: the rate was not sustained.\n",
                                size_text(point.sizes), format_rate(point.load.per_second, "/s"));
    return text;
}

std::string figure_text(Figure::Kind kind, double value)
{
    if (kind == Figure::Kind::loss)
        return format_percent(value);
    return kind == Figure::Kind::rate ? format_rate(value, "")
                                      : format_duration(std::llround(value));
}

} // namespace

std::string as_text(const LatencyResult& result)
{
    const std::string text =
        result.is_sweep ? sweep_text(result) : point_text(result, result.points.at(0));
    return result.breakdown.empty() ? text : text + '\n' + result.breakdown;
}

// The intervals were printed as they passed.
std::string as_text(const StreamResult& result)
{
    Row total = interval_row(result.total, result.receives, result.line_bits);
    total[0] = "total";
    return interval_line(total) + '\n' + as_lines(summary_of(result));
}

std::string as_text(const SearchResult& result)
{
    return table_text(trial_table(result)) + '\n' + as_lines(summary_of(result));
}

std::string as_text(const SweepResult& result)
{
    std::string text = table_text(ranking_table(result));
    for (const auto& [flags, reason] : result.left_out)
        text += fmt::format("Left out: {}: {}\n", flags, reason);
    return result.command.empty() ? text
                                  : fmt::format("{}\nThe winner:\n{}\n", text, result.command);
}

std::string as_text(const Comparison& result)
{
    Table table{.headings = {"", "before", "after", "change", "95% interval", ""}};
    for (const auto& [name, kind, judgement] : result.figures) {
        const auto change = [](double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); };
        const auto& ratio = judgement.ratio;
        table.rows.push_back({name, figure_text(kind, judgement.before),
                              figure_text(kind, judgement.after), ratio ? change(ratio->value) : "",
                              ratio ? change(ratio->low()) + " to " + change(ratio->high()) : "",
                              name_of(judgement.change)});
    }

    std::string text = table_text(table) + '\n';
    for (const auto& [name, before, after] : result.settings)
        text += fmt::format("{} was {}, and is {}\n", name, before, after);
    if (result.change() == Outcome::none)
        return text + "No difference that chance does not explain.\n";
    return text + fmt::format("The later result is {}.\n", name_of(result.change()));
}

std::string as_text(const ServerResult& result)
{
    return fmt::format("{} answered, {} unanswered, {} one-way, {} ignored\n",
                       format_count(result.answered), format_count(result.unanswered),
                       format_count(result.one_way), format_count(result.ignored));
}

std::string as_text(const ForwardResult& result)
{
    std::string text;
    for (const Direction& way : result.directions)
        text += fmt::format("{} to {}: {} frames, {} bytes, {} dropped\n", printable(way.from),
                            printable(way.to), format_count(way.forwarded), format_count(way.bytes),
                            format_count(way.dropped));
    return text;
}

std::string as_hdr(const Histogram& histogram)
{
    const auto in_microseconds = [](double time) { return time / microsecond; };
    std::string text = fmt::format("{:>12} {:>14} {:>10} {:>14}\n\n", "Value", "Percentile",
                                   "TotalCount", "1/(1-Percentile)");

    // Five rows for each halving of what is left.
    const auto count = static_cast<double>(histogram.count());
    for (int row = 0; histogram.count() != 0; row++) {
        const double left = std::ldexp(1 - 0.1 * (row % 5), -(row / 5));
        const Nanos value = histogram.quantile(1 - left);
        text += fmt::format("{:12.3f} {:.12f} {:10} {:14.2f}\n", in_microseconds(value), 1 - left,
                            histogram.count_through(value), 1 / left);
        if (left * count < 1)
            break;
    }
    if (histogram.count() != 0)
        text += fmt::format("{:12.3f} {:.12f} {:10}\n", in_microseconds(histogram.max()), 1.0,
                            histogram.count());

    constexpr size_t sub_buckets = 2048;
    return text + fmt::format("#[Mean    = {:12.3f}, StdDeviation   = {:12.3f}]\n"
                              "#[Max     = {:12.3f}, Total count    = {:12}]\n"
                              "#[Buckets = {:12}, SubBuckets     = {:12}]\n",
                              in_microseconds(histogram.mean()),
                              in_microseconds(histogram.deviation()),
                              in_microseconds(histogram.max()), histogram.count(),
                              Histogram::bucket_count / (sub_buckets / 2) - 1, sub_buckets);
}

} // namespace wirelat
