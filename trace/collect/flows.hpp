// SPDX-License-Identifier: MIT
#pragma once

#include "trace/join/rendezvous.hpp"
#include "trace/store/recording.hpp"

namespace wirelat {

/// Gives each message its flow and its place in it, and applies --sample.
class Flows {
public:
    using ProcessNames = std::function<std::string(uint32_t pid)>;

    Flows(RecordingSink& sink, uint32_t sample, ProcessNames process_names)
        : sink_(sink), sample_(sample), process_names_(std::move(process_names))
    {
    }

    /// For a SEND or RECEIVE, in the order of the calls. None if the sample leaves it out.
    std::optional<Message> place(const wl_event& call, const wl_message& datagram);

    /// Events were lost here, so no message is known to follow the one before.
    void note_loss() { losses_++; }

private:
    struct State {
        uint64_t id = 0; ///< 0 until a message is kept
        uint64_t position = 0;
        uint64_t losses = 0;
        uint32_t burst = 0;
        bool last_sent = false;
        bool last_sampled = false;
    };

    uint64_t store_flow(const wl_event& call, const wl_message& datagram);

    RecordingSink& sink_;
    uint32_t sample_;
    ProcessNames process_names_;
    std::unordered_map<Key<5>, State, KeyHash> states_;
    uint64_t losses_ = 0;
    uint64_t last_flow_id_ = 0;
    uint64_t last_message_id_ = 0;
};

} // namespace wirelat
