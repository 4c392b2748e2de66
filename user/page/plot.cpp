// SPDX-License-Identifier: MIT
#include "user/page/plot.hpp"

#include "user/measure/units.hpp"

#include <algorithm>
#include <cmath>

namespace wirelat {
namespace {

constexpr double title_room = 20;
constexpr double letter_width = 6.8;

/// A range of one value has no width to divide.
Range widened(Range range, Scale scale)
{
    if (range.to > range.from)
        return range;
    return scale == Scale::log
               ? Range{range.from / 2, range.from * 2}
               : Range{range.from, range.from + std::max(std::abs(range.from), 1.0)};
}

std::vector<double> even_ticks(Range range, double most)
{
    const double least_step = (range.to - range.from) / most;
    const double power = std::pow(10, std::floor(std::log10(least_step)));
    double step = 10 * power;
    for (const double digit : {5, 2, 1})
        step = digit * power >= least_step ? digit * power : step;

    std::vector<double> ticks;
    const double first = std::ceil(range.from / step);
    for (int index = 0; index <= most && (first + index) * step <= range.to; index++)
        ticks.push_back((first + index) * step);
    return ticks;
}

std::vector<double> log_ticks(Range range, double most)
{
    const double decades = std::log10(range.to / range.from);
    if (decades < 0.7)
        return even_ticks(range, most * 0.7);

    const int stride = static_cast<int>(std::ceil(decades / most));
    std::vector<double> digits{1};
    if (3 * decades <= most)
        digits = {1, 2, 5};
    else if (2 * decades <= most)
        digits = {1, 3};
    std::vector<double> ticks;
    for (auto power = static_cast<int>(std::floor(std::log10(range.from)));
         std::pow(10, power) <= range.to; power++)
        for (const double digit : digits)
            if (power % stride == 0)
                ticks.push_back(digit * std::pow(10, power));
    return ticks;
}

struct Tick {
    double value;
    std::string label;
};

std::vector<Tick> ticks_of(const Axis& axis, Range range, double most)
{
    std::vector<double> values = axis.ticks;
    if (values.empty())
        values = axis.scale == Scale::log ? log_ticks(range, most) : even_ticks(range, most);

    std::vector<Tick> ticks;
    for (const double value : values) {
        std::string label = axis.label(value);
        if (value >= range.from && value <= range.to &&
            (ticks.empty() || ticks.back().label != label))
            ticks.push_back({value, std::move(label)});
    }
    return ticks;
}

} // namespace

std::string duration_tick(double nanoseconds)
{
    std::string text = format_duration(std::llround(nanoseconds));
    const size_t unit = text.find(' ');
    if (text.find('.') == std::string::npos)
        return text;
    const size_t last = text.find_last_not_of('0', unit - 1);
    const size_t end = text[last] == '.' ? last : last + 1;
    return text.erase(end, unit - end);
}

std::string colour_class(size_t colour)
{
    constexpr size_t colours = 8;
    return fmt::format("c{}", colour % colours);
}

Markup legend(const std::vector<LegendEntry>& entries)
{
    Markup spans;
    for (const auto& [name, colour] : entries)
        spans.add(R"(<span class="{}">{}</span>)", colour_class(colour), name);
    return Markup().add("<div class=\"legend\">{}</div>\n", spans);
}

Markup svg(Size size, const Markup& drawing)
{
    return Markup().add("<svg class=\"{}\" role=\"img\" viewBox=\"0 0 {:g} {:g}\">\n{}</svg>\n",
                        size.width > Size::small.width ? "wide" : "small", size.width, size.height,
                        drawing);
}

double Plot::Ruler::place(double value) const
{
    value = std::clamp(value, values.from, values.to);
    const double part = scale == Scale::log
                            ? std::log(value / values.from) / std::log(values.to / values.from)
                            : (value - values.from) / (values.to - values.from);
    return pixels.from + part * (pixels.to - pixels.from);
}

Plot::Plot(Size size, const Axis& across, Range across_range, const Axis& up, Range up_range)
    : size_(size), across_{across.scale, widened(across_range, across.scale)},
      up_{up.scale, widened(up_range, up.scale)}
{
    const double top = 18;
    const double bottom = size.height - 22 - (across.title.empty() ? 0 : title_room);
    const std::vector<Tick> levels = ticks_of(up, up_.values, (bottom - top) / 26);
    size_t longest = 0;
    for (const Tick& tick : levels)
        longest = std::max(longest, tick.label.size());
    const double left =
        10 + letter_width * static_cast<double>(longest) + (up.title.empty() ? 0 : title_room);
    const double right = size.width - 28;
    across_.pixels = {left, right};
    up_.pixels = {bottom, top};

    for (const auto& [value, label] : levels)
        drawing.add(R"(<path class="grid" d="M{:.1f} {:.1f}H{:.1f}"/>)"
                    R"(<text class="end" x="{:.1f}" y="{:.1f}">{}</text>)",
                    left, y(value), right, left - 6, y(value) + 4, label);
    for (const auto& [value, label] : ticks_of(across, across_.values, (right - left) / 56))
        drawing.add(R"(<path class="grid" d="M{0:.1f} {1:.1f}V{2:.1f}"/>)"
                    R"(<text class="middle" x="{0:.1f}" y="{3:.1f}">{4}</text>)",
                    x(value), top, bottom + 4, bottom + 17, label);
    if (!across.title.empty())
        drawing.add(R"(<text class="middle" x="{:.1f}" y="{:.1f}">{}</text>)", (left + right) / 2,
                    size.height - 4, across.title);
    if (!up.title.empty())
        drawing.add(
            R"-(<text class="middle" transform="translate(11 {:.1f}) rotate(-90)">{}</text>)-",
            (top + bottom) / 2, up.title);
    drawing.add("\n");
}

} // namespace wirelat
