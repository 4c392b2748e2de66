// SPDX-License-Identifier: MIT
// The tables that the text and the page both show.
#pragma once

#include "user/afxdp-pingpong/results/results.hpp"
#include "user/page/page.hpp"

namespace wirelat {

using Row = std::vector<std::string>;

std::string size_text(const sockperf::Sizes& sizes);

Table point_table(const LatencyResult& result);
Table trial_table(const SearchResult& result);
Table ranking_table(const SweepResult& result);

Row interval_headings(bool receives);
Row interval_row(const Interval& interval, bool receives, double line_bits);

/// Sentences that sum a result up.
std::vector<std::string> summary_of(const LatencyPoint& point);
std::vector<std::string> summary_of(const StreamResult& result);
std::vector<std::string> summary_of(const SearchResult& result);

/// Each column as wide as its widest cell.
std::string table_text(const Table& table);

/// In fixed columns, for rows that are printed as they come.
std::string interval_line(const Row& row);

} // namespace wirelat
