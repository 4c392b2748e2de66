// SPDX-License-Identifier: MIT
#include "user/measure/distribution.hpp"

#include "user/measure/units.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cmath>

namespace wirelat {
namespace {

struct Percentile {
    const char* key;
    const char* heading;
    double fraction;
};

constexpr auto percentiles = std::to_array<Percentile>({
    {"min", "min", 0},
    {"p50", "p50", 0.5},
    {"p90", "p90", 0.9},
    {"p99", "p99", 0.99},
    {"p999", "p99.9", 0.999},
    {"max", "max", 1},
});

constexpr int label_width = 26;
constexpr int column_width = 9;

std::vector<Nanos> bar_edges(const Histogram& histogram)
{
    constexpr int steps = 10;
    const auto low = static_cast<double>(std::max<Nanos>(histogram.min(), 1));
    const double span = static_cast<double>(histogram.quantile(0.999)) / low;

    std::vector<Nanos> edges{histogram.min()};
    for (int step = 1; step <= steps; step++) {
        const Nanos edge = std::llround(low * std::pow(span, static_cast<double>(step) / steps));
        if (edge > edges.back() && format_duration(edge) != format_duration(edges.back()))
            edges.push_back(edge);
    }
    return edges;
}

} // namespace

Json distribution_json(const Histogram& histogram)
{
    const auto figure = [&](Nanos value) { return histogram.count() == 0 ? Json() : Json(value); };
    Json json;
    for (const Percentile& percentile : percentiles)
        json[percentile.key] = figure(histogram.quantile(percentile.fraction));
    json["mean"] = figure(histogram.mean());
    return json;
}

std::string json_text(const Json& json)
{
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string distribution_heading(std::string_view label)
{
    std::string line = fmt::format("{:<{}}", label, label_width);
    for (const Percentile& percentile : percentiles)
        line += fmt::format("{:>{}}", percentile.heading, column_width);
    return line + '\n';
}

std::string distribution_row(std::string_view label, const Histogram& histogram)
{
    std::string line = fmt::format("{:<{}}", label, label_width);
    for (const Percentile& percentile : percentiles)
        line += fmt::format("{:>{}}", format_duration(histogram.quantile(percentile.fraction)),
                            column_width);
    return line + '\n';
}

std::string draw_histogram(const Histogram& histogram)
{
    if (histogram.count() == 0)
        return {};

    const std::vector<Nanos> edges = bar_edges(histogram);
    std::vector<uint64_t> counts;
    for (size_t bar = 0; bar < edges.size(); bar++) {
        const bool last = bar + 1 == edges.size();
        const uint64_t through = last ? histogram.count() : histogram.count_below(edges[bar + 1]);
        counts.push_back(through - histogram.count_below(edges[bar]));
    }

    constexpr uint64_t widest_bar = 40;
    const uint64_t tallest = std::ranges::max(counts);
    std::string text;
    for (size_t bar = 0; bar < edges.size(); bar++) {
        const Nanos top = bar + 1 < edges.size() ? edges[bar + 1] : histogram.max();
        const uint64_t width = (counts[bar] * widest_bar + tallest - 1) / tallest;
        text += fmt::format("{:>9} - {:<8}{:>12}{}{}\n", format_duration(edges[bar]),
                            format_duration(top), format_count(counts[bar]), width == 0 ? "" : " ",
                            std::string(width, '#'));
    }
    return text;
}

} // namespace wirelat
