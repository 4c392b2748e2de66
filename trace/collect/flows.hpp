// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/recent.hpp"
#include "trace/matching/rendezvous.hpp"
#include "trace/store/recording.hpp"

namespace wirelat {

inline Nanos as_time(uint64_t stamp)
{
    return static_cast<Nanos>(stamp);
}

/// Numbers flows and messages, and samples libwirelat's, which the probes cannot.
class Flows {
public:
    using ProcessNames = std::function<std::string(uint32_t pid)>;

    Flows(RecordingSink& sink, ProcessNames process_names)
        : sink_(sink), process_names_(std::move(process_names))
    {
    }

    /// In the order of the calls. It has no flow yet.
    Message begin_message(const wl_message& seen, uint16_t event_flags, Nanos call, bool sent);

    /// `flags` and `pid` are a call's, and `seen` is as at the NIC.
    uint64_t id_of(const wl_message& seen, uint16_t flags, uint32_t pid);

    /// For a datagram of a libwirelat port. Sets what the probes would, and says if it is traced.
    bool take_turn(wl_message& seen, uint16_t& flags, Nanos time, bool sent);

    /// Forgets the flows that have long been silent. One that speaks again gets a new id.
    void expire(Nanos time);

    /// Events were lost here, so no datagram is known to follow the one before.
    void note_loss() { losses_++; }

    /// The sample in force at the time of the events now being read.
    uint32_t one_in = 1;

private:
    static constexpr size_t most_flows = 100'000;

    struct State {
        uint64_t id = 0;
        uint64_t losses = 0;
        wl_turn sending{};
        wl_turn receiving{};
    };

    State& state_of(const wl_message& seen);

    RecordingSink& sink_;
    ProcessNames process_names_;
    Recent<Key<6>, State, KeyHash> states_{most_flows};
    uint64_t losses_ = 0;
    uint64_t last_flow_id_ = 0;
    uint64_t last_message_id_ = 0;
};

/// Whether a TCP call's socket can be the one behind a packet. On the way out of a container, NAT
/// may change the local port.
inline bool is_same_connection(const wl_flow& socket, const wl_flow& packet)
{
    return socket.remote_port == packet.remote_port &&
           (socket.local_port == packet.local_port || socket.netns != packet.netns);
}

/// Erases what `is_spent` among the few entries just before `seq`. What a stream has moved past
/// must go before its sequence numbers come round again.
template <typename Map, typename IsSpent>
void erase_behind(Map& by_seq, uint32_t seq, IsSpent is_spent)
{
    constexpr int entries_looked_at = 8;
    auto next = by_seq.lower_bound(seq);
    for (int looked = 0; looked < entries_looked_at && next != by_seq.begin(); looked++)
        if (const auto entry = std::prev(next); is_spent(entry->second))
            by_seq.erase(entry);
        else
            next = entry;
}

} // namespace wirelat
