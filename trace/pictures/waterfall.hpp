// SPDX-License-Identifier: MIT
#pragma once

#include "trace/verdict/baseline.hpp"
#include "user/page/markup.hpp"

namespace wirelat {

/// The colour that a segment has in every chart.
size_t colour_of(Segment segment);

/// The stages in their order, each starting where the last ended, with a panel for each percentile
/// that `trips` are enough for.
Markup waterfall_chart(const Outline& outline, uint64_t trips, View view);

} // namespace wirelat
