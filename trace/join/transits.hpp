// SPDX-License-Identifier: MIT
#pragma once

#include "trace/join/context.hpp"

namespace wirelat {

/// Matches each sampled send with its receive, whether or not anything answers it.
class Transits {
public:
    explicit Transits(JoinContext& context);
    Transits(const Transits&) = delete;

    /// For each message, in order of time.
    void read(const Origin& origin, const Message& message);

    /// Settles the receives whose sends have surely been read by this common time.
    void settle_until(Nanos time);
    void finish();

private:
    struct Sighting {
        Message message;
        Origin origin;
        bool was_received = false; ///< by one of a multicast group
    };

    /// The sender's end of a conversation, and a byte's sequence number.
    using StreamByte = std::pair<size_t, uint32_t>;

    void settle(const Sighting& received);
    void settle_stream(const Sighting& received);
    void measure(const Sighting* sent, const Sighting* received);
    void give_up(const Sighting& sent, bool ambiguous);
    void forget_last_lap(size_t sender, uint32_t position);
    void expire_bytes(Nanos time);

    JoinContext& context_;
    Rendezvous<Key<2>, Sighting> datagrams_;
    std::map<StreamByte, Sighting> bytes_;
    std::deque<Sighting> receives_;
    Nanos last_expiry_ = 0;
};

} // namespace wirelat
