// SPDX-License-Identifier: MIT
// What both kinds of matching need to know about a message beyond its own row.
#pragma once

#include "trace/join/results.hpp"

namespace wirelat {

constexpr Nanos join_horizon = 30 * second;
constexpr size_t most_unjoined = 150'000;

/// Where a message was recorded.
struct Origin {
    size_t recording;
    size_t conversation;
    size_t end;
};

struct JoinContext {
    const Recordings& recordings;
    std::vector<Conversation>& conversations;
    Clocks& clocks;
    JoinSink& sink;

    [[nodiscard]] Nanos common_time(const Origin& origin, Nanos time) const
    {
        return time + clocks.shift(origin.recording);
    }

    [[nodiscard]] View view_of(const Origin& origin) const
    {
        const Conversation& conversation = conversations[origin.conversation];
        if (conversation.has_both_ends())
            return View::both;
        return conversation.client == origin.end ? View::client : View::server;
    }

    /// The sparsest sample at either end, within `margin` of a time at `origin`.
    [[nodiscard]] uint32_t sample_near(const Origin& origin, Nanos time, Nanos margin) const
    {
        uint64_t one_in = 1;
        for (const Conversation::End& end : conversations[origin.conversation].ends) {
            uint32_t at_end = 1;
            for (const size_t recording : end.recordings) {
                const Nanos there = common_time(origin, time) - clocks.shift(recording);
                const Session& session = recordings[recording].session();
                if (end.recordings.size() == 1 ||
                    (there + margin >= session.started && there - margin <= session.ended))
                    at_end = std::max(at_end, recordings[recording].sample_during(there - margin,
                                                                                  there + margin));
            }
            one_in = at_end == one_in ? one_in : std::lcm<uint64_t>(one_in, at_end);
        }
        return std::min<uint64_t>(one_in, WL_SPARSEST_SAMPLE);
    }

    /// Whether both ends must have traced it. Around a change of sample, only the sparser counts.
    [[nodiscard]] bool is_owed(const Origin& origin, const Message& message) const
    {
        return message.is_sampled(
            conversations[origin.conversation].is_tcp,
            sample_near(origin, message.call, 500 * millisecond + clocks.slack()));
    }

    [[nodiscard]] Unmatched why_unseen(const Origin& origin, Nanos from, Nanos to) const
    {
        for (const size_t recording :
             conversations[origin.conversation].ends[1 - origin.end].recordings) {
            const Nanos shift = clocks.shift(origin.recording) - clocks.shift(recording);
            const Session& session = recordings[recording].session();
            if (from + shift >= session.started && to + shift <= session.ended)
                return Unmatched::not_seen_by_peer;
        }
        return Unmatched::peer_not_recording;
    }
};

} // namespace wirelat
