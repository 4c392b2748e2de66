// SPDX-License-Identifier: MIT
// One round trip, cut into legs that add up to it.
#pragma once

#include "trace/store/recording.hpp"

namespace wirelat {

enum class Segment : uint8_t { app, kernel, fabric };

inline constexpr std::array segment_names{"app", "kernel", "fabric"};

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

using LegTimes = std::array<Nanos, legs.size()>;

/// A request and its reply, as one host saw them.
struct Turn {
    Message request;
    Message reply;
};

struct Exchange {
    size_t conversation;
    Nanos began; ///< Unix time, by the client's clock
    Nanos total; ///< the client's send entered to its receive returned
    LegTimes times;
    std::array<NicStamp, 2> doorbells;
    std::array<NicStamp, 2> interrupts;
    uint16_t request_length;
    uint16_t reply_length;

    [[nodiscard]] Nanos time_in(Segment segment) const
    {
        Nanos sum = 0;
        for (size_t leg = 0; leg < legs.size(); leg++)
            sum += legs[leg].segment == segment ? times[leg] : 0;
        return sum;
    }
};

} // namespace wirelat
