// SPDX-License-Identifier: MIT
// What a report has found, and the forms in which it is printed.
#pragma once

#include "trace/report/breakdown.hpp"
#include "trace/verdict/verdict.hpp"

namespace wirelat {

/// Which trips a report is about.
struct Subject {
    View view;

    /// Where most requests have no trustworthy reply, the busier way, in `direction_names`.
    std::optional<size_t> direction;

    bool operator==(const Subject&) const = default;

    [[nodiscard]] Noun noun() const;
    [[nodiscard]] const Profile& profile_in(const Breakdown& breakdown) const
    {
        return direction ? breakdown.one_way_trips[*direction] : breakdown.round_trips;
    }
};

struct Findings {
    Subject subject;
    const Breakdown& breakdown;
    Evidence evidence;
    UnmatchedCounts unmatched_messages;
    uint64_t other_messages; ///< outside the view
    std::vector<ClockComparison> clocks;
    std::optional<Change> change; ///< since the baseline
    Verdict verdict;
};

std::string findings_text(const Findings& findings);
std::string findings_json(const Findings& findings);

// The parts of the text that the page shows too.
std::string matches_line(const Findings& findings);
std::string slow_messages_line(const Findings& findings);
std::string unmatched_text(const Findings& findings);
std::string trust_text(const Findings& findings);

} // namespace wirelat
