// SPDX-License-Identifier: MIT
// What a report has found, and the forms in which it is shown.
#pragma once

#include "trace/join/join.hpp"
#include "trace/report/breakdown.hpp"

namespace wirelat {

/// A conversation with at least one exchange.
struct Dialogue {
    const Flow* client;
    const Flow* server;
    uint64_t exchanges;
};

struct Findings {
    const Recordings& recordings;
    std::vector<Dialogue> dialogues; ///< the busiest first
    JoinResult join;
    Breakdown breakdown;
};

std::string findings_text(const Findings& findings);
std::string findings_json(const Findings& findings);

std::string csv_heading();
std::string csv_row(const Exchange& exchange, const Dialogue& dialogue);

} // namespace wirelat
