// SPDX-License-Identifier: MIT
#pragma once

#include "user/measure/histogram.hpp"

#include <optional>

namespace wirelat {

struct PingCounts {
    uint64_t sent = 0;
    uint64_t received = 0;  ///< requests with an intact reply, however late
    uint64_t duplicate = 0; ///< further replies to those
    uint64_t reordered = 0; ///< received after the reply to a later request
    uint64_t corrupt = 0;   ///< replies that match no request byte for byte

    [[nodiscard]] uint64_t lost() const { return sent - received; }
};

/// Accounts for a run's requests and replies, in fixed memory.
class Tally {
public:
    /// A reply more than this many requests late is ignored, and its request stays lost.
    static constexpr uint64_t window = 4096;

    [[nodiscard]] uint64_t next_sequence() const { return next_; }
    void sent(Nanos time);

    /// Takes a reply's sequence number, or none if it was corrupt. True if it is the awaited one.
    bool replied(std::optional<uint64_t> sequence, Nanos time);

    /// Forgets the last request, when the run ends before its time is up.
    void abandon_last() { counts_.sent -= std::min<uint64_t>(counts_.sent, 1); }

    /// Forgets the figures so far. Late replies to those requests will not count either.
    void end_warm_up();

    [[nodiscard]] const PingCounts& counts() const { return counts_; }
    [[nodiscard]] const Histogram& round_trips() const { return round_trips_; }

private:
    struct Request {
        Nanos sent;
        bool answered;
    };

    std::vector<Request> requests_ = std::vector<Request>(window);
    uint64_t next_ = 1; ///< sockperf counts from 1
    uint64_t first_counted_ = 1;
    uint64_t highest_answered_ = 0;
    PingCounts counts_;
    Histogram round_trips_;
};

} // namespace wirelat
