// SPDX-License-Identifier: MIT
// What a verdict rests on: the trips, and what the recorders saw of their slow messages.
#pragma once

#include "trace/verdict/dialogue.hpp"
#include "trace/verdict/profile.hpp"

namespace wirelat {

/// The slow messages that share a host's role, a cause and a culprit.
struct SlowGroup {
    /// The cause and the culprit, safe to print.
    [[nodiscard]] std::string text() const;

    Role host;
    Cause cause;
    std::string culprit;
    uint64_t messages = 0;
    Nanos time = 0; ///< of them all
    Nanos longest = 0;
};

/// As it follows a cause: " (stress-ng)". It is safe to print, and empty if the culprit is.
std::string bracketed(std::string_view culprit);

class Evidence {
public:
    /// Reads the recordings' slow messages, and keeps those of the profiles' witnesses and slowest
    /// trips.
    Evidence(const JoinContext& context, const Conversations& places, View shown,
             const std::vector<const Profile*>& profiles);

    /// What the recorder made of one passage of such a trip. Null if it did not find it slow.
    [[nodiscard]] const SlowMessage* slow_message(const Trip& trip, size_t step) const;

    /// Whether the trip's recorders would have kept a message that was this slow.
    [[nodiscard]] bool would_catch(const Trip& trip, Nanos delay) const;

    const Recordings& recordings;
    const std::vector<Conversation>& conversations;
    View view;
    std::vector<Dialogue> dialogues;    ///< in the view, the busiest first
    std::vector<SlowGroup> slow_groups; ///< in the view, those with the most time first

private:
    using Place = std::tuple<size_t, size_t, Nanos>; ///< conversation, step and call

    void read_slow_messages(const JoinContext& context, const Conversations& places,
                            const std::vector<Place>& wanted);

    std::map<Place, SlowMessage> kept_;
};

} // namespace wirelat
