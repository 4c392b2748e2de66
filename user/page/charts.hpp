// SPDX-License-Identifier: MIT
// Ready-made charts for a Page. Their size in bytes does not depend on the number of samples, and
// one with nothing to draw says so.
#pragma once

#include "user/measure/histogram.hpp"
#include "user/page/plot.hpp"

#include <optional>

namespace wirelat {

/// Shares of the samples, with p50 and p99 marked. Both axes are logarithmic, so that the tail
/// shows. Samples of no time are counted beneath.
Markup histogram_chart(const Histogram& histogram, Size size = Size::wide, size_t colour = 0);

struct NamedHistogram {
    std::string name;
    const Histogram* histogram;
    std::optional<size_t> colour; ///< by its place in the list, if there is none
};

/// Time by percentile, with as much room for each nine as the samples can fill.
Markup percentile_chart(const std::vector<NamedHistogram>& histograms, Size size = Size::wide);

struct Point {
    double x;
    double y;
    std::optional<Range> error; ///< the ends of an error bar, as values of y
};

struct Series {
    std::string name;
    std::vector<Point> points; ///< joined in this order
    std::optional<size_t> colour;
};

/// For example, times by payload size:
///
///     line_chart({.x = {"Payload bytes", Scale::log},
///                 .y = {"Round trip", Scale::linear, duration_tick},
///                 .series = {{"AF_XDP", {{64, 3040, Range{2990, 3110}}, {1400, 3400}}}}})
///
/// A linear y axis takes in zero. Points that are not finite, or not above zero on a log axis, are
/// left out.
struct LineChart {
    Axis x;
    Axis y;
    std::vector<Series> series;
    bool has_dots = true; ///< each shows its values under the pointer
    Size size = Size::wide;
};

Markup line_chart(const LineChart& chart);

} // namespace wirelat
