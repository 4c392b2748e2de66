// SPDX-License-Identifier: MIT
#pragma once

#include "trace/verdict/trip.hpp"

namespace wirelat {

/// A conversation as it is shown. An end that was not recorded has no flow.
struct Dialogue {
    explicit Dialogue(const Conversation& conversation);

    /// As in "curl 192.0.2.1:40000 -> nginx 192.0.2.2:80 (TCP)", safe to print.
    [[nodiscard]] std::string text() const;

    [[nodiscard]] const Flow* flow_at(Role role) const
    {
        return role == Role::client ? client_flow : server_flow;
    }

    const Flow* client_flow;
    const Flow* server_flow;
    Endpoint client;
    Endpoint server;
    bool is_tcp;
    uint64_t exchanges;
    uint64_t messages;
    uint64_t vanished;
};

} // namespace wirelat
