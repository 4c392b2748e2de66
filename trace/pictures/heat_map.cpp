// SPDX-License-Identifier: MIT
#include "trace/pictures/heat_map.hpp"

#include "user/measure/units.hpp"
#include "user/page/plot.hpp"

#include <cmath>

namespace wirelat {

void HeatMap::add(Nanos began, Nanos total, uint32_t weight)
{
    const auto row = static_cast<size_t>(rows_an_octave *
                                         std::log2(static_cast<float>(std::max<Nanos>(total, 1))));
    columns_[began >> width_bits_][std::min(row, rows - 1)] += weight;
    while (columns_.rbegin()->first - columns_.begin()->first >= most_columns)
        widen();
}

void HeatMap::widen()
{
    std::map<Nanos, Column> wider;
    for (const auto& [index, column] : columns_) {
        Column& sum = wider[index >> 1];
        std::ranges::transform(sum, column, sum.begin(), std::plus{});
    }
    columns_ = std::move(wider);
    width_bits_++;
}

Markup HeatMap::chart() const
{
    if (columns_.empty())
        return {};

    size_t lowest = rows;
    size_t highest = 0;
    uint64_t fullest = 1;
    for (const auto& [index, column] : columns_) {
        for (size_t row = 0; row < rows; row++) {
            if (column[row] != 0) {
                lowest = std::min(lowest, row);
                highest = std::max(highest, row);
                fullest = std::max(fullest, column[row]);
            }
        }
    }

    const auto edge = [](size_t row) {
        return std::exp2(static_cast<double>(row) / rows_an_octave);
    };
    const auto since_start = [&](Nanos index) {
        return static_cast<double>((index - columns_.begin()->first) << width_bits_);
    };
    Plot plot(Size::wide, {.title = "since the first one", .format = duration_tick},
              {0, since_start(columns_.rbegin()->first + 1)},
              {.scale = Scale::log, .format = duration_tick},
              {edge(lowest) / 1.3, edge(highest + 1) * 1.3});

    // By the logarithm of the count, so that one slow trip shows beside a million fast ones.
    constexpr size_t shade_count = 8;
    std::array<Markup, shade_count> shades;
    for (const auto& [index, column] : columns_) {
        const double left = std::round(plot.x(since_start(index)));
        const double right = std::round(plot.x(since_start(index + 1)));
        for (size_t row = lowest; row <= highest; row++) {
            if (column[row] == 0)
                continue;
            const double depth = fullest == 1 ? 1 : std::log(column[row]) / std::log(fullest);
            shades[std::lround(depth * (shade_count - 1))].add(
                "M{0:g} {1:.0f}H{2:g}V{3:.0f}H{0:g}z", left, plot.y(edge(row)), right,
                plot.y(edge(row + 1)));
        }
    }
    for (size_t shade = 0; shade < shade_count; shade++)
        plot.drawing.add("<path class=\"{}\" fill=\"var(--c)\" opacity=\"{:.2f}\" d=\"{}\"/>\n",
                         colour_class(4),
                         0.3 + 0.7 * static_cast<double>(shade) / (shade_count - 1), shades[shade]);
    return plot.svg().add("<p class=\"note\">A column is {} wide. The stronger a cell, the more it "
                          "holds: up to {}.</p>\n",
                          format_duration(Nanos{1} << width_bits_), format_count(fullest));
}

} // namespace wirelat
