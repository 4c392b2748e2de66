// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

#include <optional>
#include <vector>

namespace wirelat {

struct PingCounts {
    uint64_t sent = 0;
    uint64_t received = 0;  ///< requests with an intact reply, however late
    uint64_t duplicate = 0; ///< further replies to those
    uint64_t reordered = 0; ///< received after the reply to a later request
    uint64_t corrupt = 0;   ///< replies that match no request byte for byte

    [[nodiscard]] uint64_t lost() const { return sent - received; }
};

/// Accounts for requests and replies, in fixed memory.
class Tally {
public:
    static constexpr uint64_t least_window = 4096;

    /// Starts counting anew. Replies to earlier requests will not count, and neither will one that
    /// is more than `window` requests late: its request stays lost.
    void restart(uint64_t window = least_window);

    [[nodiscard]] uint64_t next_sequence() const { return next_; }
    [[nodiscard]] bool is_from_before(uint64_t sequence) const
    {
        return sequence != 0 && sequence < first_counted_;
    }

    /// Takes the time from which the next request's round trip counts.
    void sent(Nanos time)
    {
        request(next_++) = {.time = time, .answered = false};
        counts_.sent++;
    }

    /// Takes a reply's sequence number, or none if it was corrupt. For a request's first reply it
    /// returns the time that sent() took.
    std::optional<Nanos> replied(std::optional<uint64_t> sequence);

    /// The requests since the latest that was answered.
    [[nodiscard]] uint64_t in_flight() const { return next_ - 1 - highest_answered_; }

    /// The time of one of those, counted from 1.
    [[nodiscard]] Nanos time_in_flight(uint64_t place)
    {
        return request(highest_answered_ + place).time;
    }

    /// Forgets the last requests, when the run ends before their time is up.
    void abandon(uint64_t count) { counts_.sent -= count; }

    [[nodiscard]] const PingCounts& counts() const { return counts_; }

private:
    struct Request {
        Nanos time : 63;
        bool answered : 1;
    };

    Request& request(uint64_t sequence) { return requests_[sequence & (requests_.size() - 1)]; }

    std::vector<Request> requests_ = std::vector<Request>(least_window);
    uint64_t next_ = 1; ///< sockperf counts from 1
    uint64_t first_counted_ = 1;
    uint64_t highest_answered_ = 0;
    PingCounts counts_;
};

} // namespace wirelat
