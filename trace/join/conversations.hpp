// SPDX-License-Identifier: MIT
#pragma once

#include "trace/join/landmarks.hpp"

namespace wirelat {

/// The traffic between two endpoints, as recorded at one of them or at both.
struct Conversation {
    struct End {
        const Flow* flow = nullptr;     ///< the first; null if this end was not recorded
        std::vector<size_t> recordings; ///< several after a rotation, or for a multicast group
        std::vector<std::pair<size_t, uint64_t>> flows; ///< as recording and id
    };

    std::array<End, 2> ends;
    bool is_tcp = false;
    bool is_multicast = false;
    std::optional<size_t> client; ///< which end; none until a message shows it
    uint64_t exchanges = 0;
    uint64_t messages = 0;
    uint64_t vanished = 0; ///< sampled datagrams that left one end, and that the other never read

    [[nodiscard]] bool has_both_ends() const
    {
        return ends[0].flow != nullptr && ends[1].flow != nullptr;
    }
};

struct FlowPlace {
    size_t conversation;
    size_t end;
    bool is_repeat = false; ///< an earlier recording of the same host has these messages too
};

/// Pairs each flow with the one that has its endpoints the other way round or, where NAT has
/// changed those, with the one that holds the same messages.
class Conversations {
public:
    Conversations(const Recordings& recordings, Landmarks& landmarks);

    /// Whether a landmark's two sightings are the ends of one conversation.
    [[nodiscard]] bool are_peers(size_t sender, size_t receiver, const Landmark& landmark) const;

    std::vector<Conversation> all;
    std::vector<std::unordered_map<uint64_t, FlowPlace>> places; ///< by recording, then flow id

private:
    void pair_by_endpoints(const Recordings& recordings);
    void pair_by_content(size_t sender, size_t receiver, Landmarks& landmarks);
    [[nodiscard]] const FlowPlace* lone_place(size_t recording, uint64_t flow) const;
};

} // namespace wirelat
