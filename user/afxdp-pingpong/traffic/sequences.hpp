// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/address.hpp"
#include "user/system/clock.hpp"

#include <bitset>
#include <vector>

namespace wirelat {

struct SequenceCounts {
    int64_t lost = 0; ///< it falls again when a late message comes
    uint64_t reordered = 0;
    uint64_t duplicate = 0;
    uint64_t untracked = 0; ///< messages of flows beyond the limit
};

/// Finds loss, reordering and duplicates from the sequence numbers of many flows.
class Sequences {
public:
    static constexpr size_t most_flows = 16384;

    /// A message later than this many others of its flow is never taken for a duplicate.
    static constexpr uint64_t window = 4096;

    /// Takes the time since which nothing can have been missed.
    explicit Sequences(Nanos listening_since);

    void add(const Address& source, uint16_t port, uint64_t sequence, Nanos time)
    {
        if (current_ == nullptr || current_->port != port || !(current_->source == source))
            current_ = find(source, port);
        if (current_ != nullptr && sequence == current_->highest + 1 && current_->highest != 0) {
            current_->seen.set(++current_->highest % window);
            current_->last_time = time;
        } else {
            add_unexpected(sequence, time);
        }
    }

    /// Judges the flows that began before `time` and whose first messages never came: they were
    /// either lost, or sent before we listened.
    void settle(Nanos time);

    [[nodiscard]] const SequenceCounts& counts() const { return counts_; }
    [[nodiscard]] size_t flows() const { return flows_.size(); }

private:
    struct Flow {
        Address source;
        uint16_t port;
        uint64_t highest = 0;
        uint64_t lowest = 0; ///< gaps count from here on
        uint64_t first = 0;
        uint64_t missing = 0;
        Nanos first_time = 0;
        Nanos last_time = 0;
        std::bitset<window> seen;
    };

    Flow* find(const Address& source, uint16_t port);
    void add_unexpected(uint64_t sequence, Nanos time);
    void add_missing(Flow& flow, uint64_t count);
    void begin(Flow& flow, uint64_t sequence, Nanos time);

    Nanos listening_since_;
    std::vector<Flow> flows_;
    std::vector<Flow*> table_; ///< open addressing
    std::vector<Flow*> unsettled_;
    Flow* current_ = nullptr;
    SequenceCounts counts_;
};

} // namespace wirelat
