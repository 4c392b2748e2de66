// SPDX-License-Identifier: MIT
// Joins recordings into exchanges, in one pass and in bounded memory.
//
// No protocol is parsed. A client's turn is a send and the receive that follows it; a server's is
// a lone receive and the send that follows it. Two turns are one exchange when they hold the same
// two datagrams. Every request that a client sent becomes an exchange or is counted by reason.
//
// What this cannot see is a server that steadily answers each request only after the next one.
#pragma once

#include "trace/join/conversations.hpp"
#include "trace/join/exchange.hpp"
#include "trace/store/gaps.hpp"

#include <functional>

namespace wirelat {

enum class Unmatched : uint8_t {
    no_reply,
    server_not_recording,
    not_seen_by_server,
    overlapping,
    identical,
    lost_events,
    no_doorbell,
    inconsistent,
};

/// In the order of Unmatched.
inline constexpr std::array unmatched_reasons{
    Reason{"no_reply", "no reply before the next request, or the end"},
    Reason{"server_not_recording", "sent while the server was not being recorded"},
    Reason{"not_seen_by_server", "the server's recording has no such request and reply"},
    Reason{"overlapping", "the server held several requests at once"},
    Reason{"identical", "cannot be told from an identical exchange"},
    Reason{"lost_events", "events were lost around it"},
    Reason{"no_doorbell", "a send was not seen to leave"},
    Reason{"inconsistent", "its stamps give a negative time"},
};

struct JoinResult {
    std::array<uint64_t, unmatched_reasons.size()> unmatched{};
    uint64_t one_sided_messages = 0; ///< in conversations with only one end recorded
    uint64_t sample = 1;             ///< one request in this many was recorded everywhere

    [[nodiscard]] uint64_t unmatched_total() const;
};

/// Also settles each conversation's client, and counts its exchanges.
JoinResult join(const Recordings& recordings, Conversations& conversations,
                const std::function<void(const Exchange&)>& emit);

} // namespace wirelat
