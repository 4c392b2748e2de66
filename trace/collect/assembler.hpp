// SPDX-License-Identifier: MIT
// Ties one host's events into messages: each send to its doorbell, each receive to its arrival.
//
// The tie is what the message holds, so it can fail in three ways, and each is counted: a step is
// never seen, identical packets wait at once, or the next step takes over ten seconds.
#pragma once

#include "trace/collect/receives.hpp"
#include "trace/collect/sends.hpp"

namespace wirelat {

class Assembler {
public:
    Assembler(RecordingSink& sink, bool driver_traced, Flows::ProcessNames process_names)
        : flows(sink, std::move(process_names)), sends_(sink, flows, driver_traced),
          receives_(sink, flows)
    {
    }

    /// Events must come in the order in which they happened.
    void feed(const wl_event& event);

    /// Gives up on what has waited too long by `time`; with `never`, on everything.
    void expire(Nanos time);
    void count_into(Counters& counters) const;

    Flows flows;

private:
    Sends sends_;
    Receives receives_;
};

} // namespace wirelat
