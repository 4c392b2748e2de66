// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/flows.hpp"

#include <deque>

namespace wirelat {

/// Follows each traced send from its call to its doorbell.
class Sends {
public:
    /// `driver_traced` says whether our driver's tracepoints are attached.
    Sends(RecordingSink& sink, Flows& flows, bool driver_traced);
    Sends(const Sends&) = delete;

    void on_send(const wl_event& event);
    void on_queued(const wl_event& event);
    void on_posted(const wl_event& event);
    void on_doorbell(const wl_event& event);
    void on_kick(const wl_event& event);

    /// Stores what has waited too long by `time` as it stands.
    void expire(Nanos time);
    void count_into(Counters& counters) const;

private:
    struct Sending {
        Message message;
        Nanos queued = 0;
    };

    /// One byte of a TCP send.
    struct StreamSend : Sending {
        wl_flow socket;
        uint16_t flags;
        uint32_t pid;
        Nanos woken;
        Nanos returned;
    };

    struct Posted {
        Sending sending;
        uint64_t ring;
        Nanos time;
        uint32_t lost;
    };

    /// An AF_XDP send in copy mode, which a KICK may yet stamp more closely.
    struct Kicked {
        Message message;
        uint64_t socket;
        Nanos returned;
    };

    void on_library_send(wl_event event);
    void on_stream_send(const wl_event& event);
    void on_stream_queued(const wl_event& event);
    void flush_kicked(Nanos time);
    void give_up(const Message& message);

    template <typename Visit>
    void for_each_byte_in(const wl_message& segment, Visit visit);

    RecordingSink& sink_;
    Flows& flows_;
    bool driver_traced_;
    Rendezvous<Key<3>, Sending> datagrams_;
    std::multimap<uint32_t, StreamSend> bytes_; ///< by sequence number
    std::deque<Posted> posted_;
    std::deque<Kicked> kicked_;
    uint64_t never_queued_ = 0;
    uint64_t evicted_ = 0;
};

} // namespace wirelat
