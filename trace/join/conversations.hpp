// SPDX-License-Identifier: MIT
#pragma once

#include "trace/join/clocks.hpp"

#include <unordered_map>

namespace wirelat {

/// The traffic between two endpoints, as recorded at one of them or at both.
struct Conversation {
    struct End {
        const Flow* flow = nullptr; ///< the first; null if this end was not recorded
        size_t recording = 0;
    };

    std::array<End, 2> ends;
    std::optional<size_t> client; ///< which end; none until a message shows it
    uint64_t exchanges = 0;

    [[nodiscard]] bool has_both_ends() const
    {
        return ends[0].flow != nullptr && ends[1].flow != nullptr;
    }
};

struct FlowPlace {
    size_t conversation;
    size_t end;
};

/// Pairs each flow with the one that has its endpoints the other way round.
struct Conversations {
    explicit Conversations(const Recordings& recordings);

    std::vector<Conversation> all;
    std::vector<std::unordered_map<uint64_t, FlowPlace>> places; ///< by recording, then flow id
};

} // namespace wirelat
