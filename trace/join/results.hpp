// SPDX-License-Identifier: MIT
// What a join finds: round trips and one-way trips, each cut into stages that add up to it.
#pragma once

#include "trace/join/clocks.hpp"
#include "trace/store/stage_names.hpp"

namespace wirelat {

enum class Segment : uint8_t { app, kernel, fabric };

inline constexpr std::array segment_names{"app", "kernel", "fabric"};

/// A round trip's coarser parts, each made of stages.
struct Leg {
    const char* name;
    const char* meaning;
    Segment segment;
};

inline constexpr std::array legs{
    Leg{"client_send", "client: send to doorbell", Segment::kernel},
    Leg{"fabric", "doorbell to interrupt, both ways", Segment::fabric},
    Leg{"server_receive", "server: interrupt to receive", Segment::kernel},
    Leg{"server_backlog", "server: request waits, reader busy", Segment::app},
    Leg{"server_app", "server: receive to send", Segment::app},
    Leg{"server_send", "server: send to doorbell", Segment::kernel},
    Leg{"client_receive", "client: interrupt to receive", Segment::kernel},
    Leg{"client_backlog", "client: reply waits, reader busy", Segment::app},
};

struct Stage {
    const char* host;
    Reason what;
    size_t leg;
};

/// In the order in which a round trip passes them.
inline constexpr std::array stages{
    Stage{"client_", send_stages[0], 0},    Stage{"client_", send_stages[1], 0},
    Stage{"client_", send_stages[2], 0},    Stage{"client_", send_stages[3], 0},
    Stage{"", {"fabric", "fabric"}, 1},     Stage{"server_", receive_stages[0], 2},
    Stage{"server_", receive_stages[1], 2}, Stage{"server_", receive_stages[2], 3},
    Stage{"server_", receive_stages[3], 2}, Stage{"server_", receive_stages[4], 2},
    Stage{"server_", {"app", "app"}, 4},    Stage{"server_", send_stages[0], 5},
    Stage{"server_", send_stages[1], 5},    Stage{"server_", send_stages[2], 5},
    Stage{"server_", send_stages[3], 5},    Stage{"client_", receive_stages[0], 6},
    Stage{"client_", receive_stages[1], 6}, Stage{"client_", receive_stages[2], 7},
    Stage{"client_", receive_stages[3], 6}, Stage{"client_", receive_stages[4], 6},
};

struct RoundTrip {
    std::array<Nanos, stages.size()> in_stage{};

    [[nodiscard]] Nanos total() const { return std::reduce(in_stage.begin(), in_stage.end()); }

    [[nodiscard]] std::array<Nanos, legs.size()> in_legs() const
    {
        std::array<Nanos, legs.size()> times{};
        for (size_t stage = 0; stage < stages.size(); stage++)
            times[stages[stage].leg] += in_stage[stage];
        return times;
    }

    [[nodiscard]] std::array<Nanos, segment_names.size()> in_segments() const
    {
        std::array<Nanos, segment_names.size()> times{};
        for (size_t stage = 0; stage < stages.size(); stage++)
            times[static_cast<size_t>(legs[stages[stage].leg].segment)] += in_stage[stage];
        return times;
    }
};

/// Which ends were recorded. With the client alone, the fabric takes in the server too.
enum class View : uint8_t { both, client, server };

inline constexpr std::array view_names{"both", "client", "server"};

/// A request and its reply, as one host saw them.
struct Turn {
    Message request;
    Message reply;
};

struct Exchange {
    size_t conversation;
    View view;
    const Turn* client; ///< null outside the view, as is `server`
    const Turn* server;
    Nanos began;     ///< Unix time
    uint32_t weight; ///< the exchanges that this sampled one stands for
    uint32_t request_bytes;
    uint32_t reply_bytes;
    RoundTrip times;
};

/// One message's way, as far as it was recorded.
struct Transit {
    size_t conversation;
    View view;
    bool from_client;
    const Message* sent;
    const Message* received;
    std::optional<Offset> fabric; ///< none if the clocks could not be compared
    uint32_t weight;
    size_t sender; ///< the recording that holds `sent`, as `receiver` holds `received`
    size_t receiver;
};

enum class Unmatched : uint8_t {
    no_reply,
    peer_not_recording,
    not_seen_by_peer,
    overlapping,
    identical,
    no_doorbell,
    inconsistent,
};

/// In the order of Unmatched.
inline constexpr std::array unmatched_reasons{
    Reason{"no_reply", "no reply before the next request, or the end"},
    Reason{"peer_not_recording", "sent while the peer was not being recorded"},
    Reason{"not_seen_by_peer", "not in the peer's recording"},
    Reason{"overlapping", "several requests were under way at once"},
    Reason{"identical", "cannot be told from an identical one"},
    Reason{"no_doorbell", "a send was not seen to leave"},
    Reason{"inconsistent", "its stamps give a negative time"},
};

/// Takes the findings. Each sampled request is an exchange or unmatched, and so is each sampled
/// message as a transit.
class JoinSink {
public:
    virtual ~JoinSink() = default;
    virtual void add(const Exchange& exchange) = 0;
    virtual void add(const Transit& transit) = 0;
    virtual void unmatched_request(View view, Unmatched reason) = 0;
    virtual void unmatched_message(Unmatched reason) = 0;
};

} // namespace wirelat
