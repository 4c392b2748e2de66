// SPDX-License-Identifier: MIT
// How every tool shows a distribution.
#pragma once

#include "user/measure/histogram.hpp"

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

namespace wirelat {

using Json = nlohmann::ordered_json;

/// The "schema" of every JSON result.
constexpr int json_schema = 1;

/// Each figure is null when there are no samples.
Json distribution_json(const Histogram& histogram);

/// Indented, with a final newline. Bytes that are not UTF-8 are replaced.
std::string json_text(const Json& json);

/// Lines of a table with a column for each percentile.
std::string distribution_heading(std::string_view label);
std::string distribution_row(std::string_view label, const Histogram& histogram);

/// Bars on a logarithmic scale up to p99.9, and one for the rest.
std::string draw_histogram(const Histogram& histogram);

} // namespace wirelat
