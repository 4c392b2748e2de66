// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/flows.hpp"

#include <deque>

namespace wirelat {

/// Follows each traced packet from its arrival to the call that reads it.
class Receives {
public:
    Receives(RecordingSink& sink, Flows& flows);
    Receives(const Receives&) = delete;

    void on_arrival(const wl_event& event);
    void on_moved(const wl_event& event);
    void on_poll_end(const wl_event& event);
    void on_hole_filled(const wl_event& event);
    void on_receive(const wl_event& event);

    /// Counts what has waited too long by `time`.
    void expire(Nanos time);
    void count_into(Counters& counters) const;

private:
    struct Arrival {
        wl_message packet;
        uint16_t flags;
        NicStamp stamp;
        Nanos interrupt;
        Nanos seen;
        Nanos readable = 0; ///< at the latest; 0 while its poll goes on
        uint32_t cpu = 0;
        bool was_read = false;
        bool came_twice = false;
    };

    /// An arrival's place in `datagrams_` or `segments_`.
    struct Name {
        Key<2> key;
        bool is_tcp;
    };

    /// What a UDP socket last read.
    struct LastRead {
        uint32_t digest = 0;
        bool left_backlog = false;
    };

    struct Hole {
        wl_flow socket;
        uint32_t seq;
        Nanos filled;
    };

    static Name name_of(const wl_message& packet);
    [[nodiscard]] Key<2> key_at_nic(const wl_message& read) const;
    Arrival* find(Name name);
    void add_to_poll(uint32_t cpu, Name name);
    void read_datagram(const wl_event& call);
    void read_stream(const wl_event& call);
    void wait_for_holes(Arrival& arrival, const wl_flow& socket) const;
    void store(const Arrival& arrival, const wl_event& call);

    RecordingSink& sink_;
    Flows& flows_;
    Rendezvous<Key<2>, Arrival> datagrams_; ///< by digest, then namespace and port

    // Both are indexed by a hash, and keep the latest.
    static constexpr size_t table_size = 1 << 16;
    std::vector<Key<2>> key_of_digest_ = std::vector<Key<2>>(table_size);
    std::vector<LastRead> last_reads_ = std::vector<LastRead>(table_size);

    std::map<uint32_t, Arrival> segments_; ///< by their first byte's sequence number
    std::deque<Hole> holes_;
    std::unordered_map<uint32_t, std::vector<Name>> in_poll_; ///< by CPU
    uint64_t no_arrival_ = 0;
    uint64_t never_read_ = 0;
    uint64_t identical_ = 0;
    uint64_t evicted_ = 0;
};

} // namespace wirelat
