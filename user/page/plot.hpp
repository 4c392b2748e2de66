// SPDX-License-Identifier: MIT
// The frame of a chart: two axes, their ticks, and the way from values to pixels.
#pragma once

#include "user/page/markup.hpp"

#include <functional>
#include <vector>

namespace wirelat {

enum class Scale : uint8_t { linear, log };

/// Formats nanoseconds for an axis, without trailing zeroes: "2 µs", "1.5 ms".
std::string duration_tick(double nanoseconds);

struct Axis {
    std::string title;
    Scale scale = Scale::linear;
    std::function<std::string(double)> format; ///< of a tick; a plain number if there is none
    std::vector<double> ticks;                 ///< round numbers if there are none

    [[nodiscard]] std::string label(double value) const
    {
        return format ? format(value) : fmt::format("{:g}", value);
    }
};

/// What an axis spans. A log axis needs it above zero.
struct Range {
    double from;
    double to;
};

/// In pixels, at the page's full width.
struct Size {
    double width;
    double height;

    static const Size wide;
    static const Size small;
};

inline constexpr Size Size::wide{1006, 320};
inline constexpr Size Size::small{305, 140};

/// One of the page's eight colours, as a class. The shapes that take it have the class `solid`,
/// `curve` or `whisker`.
std::string colour_class(size_t colour);

struct LegendEntry {
    std::string name;
    size_t colour;
};

Markup legend(const std::vector<LegendEntry>& entries);

/// The element around a drawing.
Markup svg(Size size, const Markup& drawing);

class Plot {
public:
    /// An axis with no title leaves no room for one.
    Plot(Size size, const Axis& across, Range across_range, const Axis& up, Range up_range);

    /// A value outside the range is put on its edge.
    [[nodiscard]] double x(double value) const { return across_.place(value); }
    [[nodiscard]] double y(double value) const { return up_.place(value); }

    [[nodiscard]] Markup svg() const { return wirelat::svg(size_, drawing); }

    Markup drawing; ///< it starts with the axes

private:
    struct Ruler {
        [[nodiscard]] double place(double value) const;

        Scale scale;
        Range values;
        Range pixels;
    };

    Size size_;
    Ruler across_;
    Ruler up_;
};

} // namespace wirelat
