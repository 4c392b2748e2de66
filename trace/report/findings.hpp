// SPDX-License-Identifier: MIT
// What a report has found, and the forms in which it is shown.
#pragma once

#include "trace/report/breakdown.hpp"

namespace wirelat {

/// A conversation as it is shown. An end that was not recorded has no flow.
struct Dialogue {
    explicit Dialogue(const Conversation& conversation);

    const Flow* client_flow;
    const Flow* server_flow;
    Endpoint client;
    Endpoint server;
    bool is_tcp;
    uint64_t exchanges;
    uint64_t messages;
};

inline Dialogue::Dialogue(const Conversation& conversation)
    : client_flow(conversation.ends[conversation.client.value_or(0)].flow),
      server_flow(conversation.ends[1 - conversation.client.value_or(0)].flow),
      client(client_flow != nullptr ? client_flow->local : server_flow->remote),
      server(server_flow != nullptr ? server_flow->local : client_flow->remote),
      is_tcp(conversation.is_tcp), exchanges(conversation.exchanges),
      messages(conversation.messages)
{
}

struct Findings {
    const Recordings& recordings;
    View view;
    const Breakdown& breakdown;
    std::vector<Dialogue> dialogues; ///< in the view, the busiest first
    UnmatchedCounts unmatched_messages;
    uint64_t other_messages; ///< outside the view
    std::vector<ClockComparison> clocks;
};

std::string findings_text(const Findings& findings);
std::string findings_json(const Findings& findings);

std::string csv_heading();
std::string csv_row(const Exchange& exchange, const Dialogue& dialogue);

} // namespace wirelat
