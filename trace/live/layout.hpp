// SPDX-License-Identifier: MIT
// The live view as lines of text, for a pipe and for the screen.
#pragma once

#include "trace/live/flow_table.hpp"

#include <optional>

namespace wirelat {

/// What a stage looks like in a bar. The stack is the same both ways.
struct StageMark {
    char letter;
    const char* meaning;
};

inline constexpr std::array stage_marks{
    StageMark{'i', "irq to poll"}, StageMark{'s', "stack"}, StageMark{'r', "reader busy"},
    StageMark{'w', "wake-up"},     StageMark{'c', "copy"},  StageMark{'b', "send buffer"},
    StageMark{'q', "qdisc"},
};

struct Span {
    enum class Style : uint8_t { plain, heading, selected, stage };

    std::string text;
    Style style = Style::plain;
    size_t mark = 0; ///< for a stage, its place in stage_marks
};

using Line = std::vector<Span>;

/// For a pipe. Nothing is cut, and no field has a space in it.
std::string plain_heading();
std::string plain_row(const FlowRow& row);

/// The table's heading and the rows from `first` on, in `height` lines at most.
std::vector<Line> lay_out_table(std::span<const FlowRow> rows, size_t first, size_t selected,
                                size_t width, size_t height);
Line lay_out_legend();

/// A histogram for the total and for each stage, of each of these rows.
std::vector<Line> lay_out_histograms(std::span<const FlowRow* const> rows, size_t width);

} // namespace wirelat
