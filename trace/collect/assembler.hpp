// SPDX-License-Identifier: MIT
// Ties one host's events into messages: each send to its doorbell, each receive to its arrival.
//
// The tie is the datagram's digest, so it can fail in three ways, and each is counted: a step is
// never seen, identical datagrams wait at once, or the next step takes over ten seconds.
#pragma once

#include "trace/collect/flows.hpp"

#include <deque>

namespace wirelat {

class Assembler {
public:
    /// `driver_traced` says whether our driver's tracepoints are attached.
    Assembler(RecordingSink& sink, uint32_t sample, bool driver_traced,
              Flows::ProcessNames process_names);
    Assembler(const Assembler&) = delete;

    /// Events must come in the order in which they happened.
    void feed(const wl_event& event);
    void note_loss() { flows_.note_loss(); }

    /// Gives up on what has waited too long by `time`.
    void expire(Nanos time);
    void finish();

    [[nodiscard]] Counters counters() const;

private:
    struct Arrival {
        wl_message datagram;
        NicStamp interrupt;
        Nanos readable = 0; ///< at the latest; 0 while its poll goes on
    };

    /// An AF_XDP send in copy mode, which a KICK may yet stamp more closely.
    struct Kicked {
        Message message;
        uint64_t socket;
        Nanos returned;
    };

    void on_send(const wl_event& event);
    void on_doorbell(const wl_event& event);
    void on_kick(const wl_event& event);
    void on_arrival(const wl_event& event);
    void on_poll_end(const wl_event& event);
    void on_receive(const wl_event& event);
    void flush_kicked(Nanos time);

    RecordingSink& sink_;
    bool driver_traced_;
    Flows flows_;
    Rendezvous<Key<3>, Message> sends_;
    Rendezvous<Key<2>, Arrival> arrivals_;
    std::deque<wl_event> posted_;
    std::deque<Kicked> kicked_;
    std::unordered_map<uint32_t, std::vector<Key<2>>> in_poll_; ///< arrivals, by CPU
    uint64_t no_arrival_ = 0;
    uint64_t never_read_ = 0;
    uint64_t identical_ = 0;
};

} // namespace wirelat
