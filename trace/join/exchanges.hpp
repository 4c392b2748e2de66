// SPDX-License-Identifier: MIT
// Pairs requests with replies, without parsing any protocol.
//
// A client's turn is a send and the receive that directly follows it; a server's is a receive and
// the send that follows it. Two turns are one exchange when they hold the same two messages. A
// flow that shows any sign of pipelining is not trusted again until it has been regular a while.
//
// What this cannot see is a server that steadily answers each request only after the next one.
#pragma once

#include "trace/join/context.hpp"

namespace wirelat {

class Exchanges {
public:
    explicit Exchanges(JoinContext& context);
    Exchanges(const Exchanges&) = delete;

    /// For each message, in order of time.
    void read(const Origin& origin, const Message& message);

    /// Settles the clients' turns whose servers' have surely been read by this common time.
    void settle_until(Nanos time);
    void finish();

private:
    struct Request {
        Message message;
        Origin origin;
    };

    struct State {
        std::array<std::optional<Request>, 2>
            last_request; ///< at each end, if nothing has followed
        unsigned distrust = 0;
    };

    struct ClientTurn {
        Turn turn;
        Origin origin;
    };

    void end_turn(const Origin& origin, const Turn& turn, bool at_client);
    void settle(const ClientTurn& client);
    void measure(const Origin& origin, const Turn* client, const Turn* server);
    void give_up(const Origin& origin, const Message& request, Unmatched reason);
    bool trusts(size_t conversation, bool is_regular);

    JoinContext& context_;
    std::vector<State> states_;
    Rendezvous<Key<2>, Turn> server_turns_;
    std::deque<ClientTurn> client_turns_;
};

} // namespace wirelat
