// SPDX-License-Identifier: MIT
#include "trace/join/clocks.hpp"

#include "trace/join/rendezvous.hpp"

#include <algorithm>

namespace wirelat {
namespace {

constexpr uint64_t landmarks_wanted = 50'000;
constexpr Nanos least_error = 5 * millisecond;
constexpr Nanos wall_clock_error = second;

/// When each of some messages passed the NIC. None for one that the recording holds twice.
using Landmarks = std::unordered_map<Key<3>, std::optional<Nanos>, KeyHash>;

Landmarks find_landmarks(const RecordingReader& recording, uint64_t one_in)
{
    std::unordered_map<uint64_t, const Flow*> flows;
    for (const Flow& flow : recording.flows())
        flows[flow.id] = &flow;

    Landmarks landmarks;
    MessageCursor cursor = recording.messages(one_in);
    for (Message message; cursor.next(message) && landmarks.size() < 4 * landmarks_wanted;) {
        const auto flow = flows.find(message.flow);
        if (flow == flows.end() || !message.nic)
            continue;
        const uint64_t local = flow->second->local.port;
        const uint64_t remote = flow->second->remote.port;
        const Key<3> key{message.fingerprint.bits(), message.sent ? local : remote,
                         message.sent ? remote : local};
        if (const auto [entry, is_new] = landmarks.try_emplace(key, message.nic->time); !is_new)
            entry->second.reset();
    }
    return landmarks;
}

/// What to add to the times of `other` to get those of `known`.
std::optional<Alignment> compare(const Landmarks& known, const Landmarks& other)
{
    std::vector<Nanos> differences;
    for (const auto& [key, time] : other) {
        const auto twin = known.find(key);
        if (const auto known_time = twin == known.end() ? std::nullopt : twin->second;
            time && known_time)
            differences.push_back(*known_time - *time);
    }
    if (differences.empty())
        return std::nullopt;

    // The spread covers drift. Its very ends may be chance twins, so they are left out, and the
    // rest is doubled.
    std::ranges::sort(differences);
    const size_t trimmed = differences.size() / 50;
    const Nanos low = differences[trimmed];
    const Nanos high = differences[differences.size() - 1 - trimmed];
    return Alignment{.shift = differences[differences.size() / 2],
                     .error = high - low + least_error};
}

} // namespace

std::vector<Alignment> align_clocks(const Recordings& recordings)
{
    const auto share_clock = [&](size_t one, size_t other) {
        const std::string& boot_id = recordings[one].session().boot_id;
        return !boot_id.empty() && boot_id == recordings[other].session().boot_id;
    };

    uint64_t longest = 0;
    for (const RecordingReader& recording : recordings)
        longest = std::max(longest, recording.last_message_id());
    std::map<size_t, Landmarks> cache;
    const auto landmarks = [&](size_t index) -> const Landmarks& {
        if (!cache.contains(index))
            cache[index] = find_landmarks(recordings[index], longest / landmarks_wanted + 1);
        return cache[index];
    };

    // Outwards from the first recording, each aligned one aligns those it shares traffic with.
    std::vector<std::optional<Alignment>> aligned(recordings.size());
    aligned[0] = Alignment{};
    for (std::deque<size_t> frontier{0}; !frontier.empty(); frontier.pop_front()) {
        const size_t known = frontier.front();
        const Alignment base = aligned[known].value_or(Alignment{});
        for (size_t other = 0; other < recordings.size(); other++) {
            if (aligned[other])
                continue;
            const auto step = share_clock(known, other)
                                  ? Alignment{}
                                  : compare(landmarks(known), landmarks(other));
            if (step) {
                aligned[other] = {base.shift + step->shift, base.error + step->error};
                frontier.push_back(other);
            }
        }
    }

    std::vector<Alignment> alignments;
    for (size_t index = 0; index < recordings.size(); index++) {
        const Nanos by_wall_clock = recordings[index].session().wall_clock_offset -
                                    recordings[0].session().wall_clock_offset;
        alignments.push_back(aligned[index].value_or(Alignment{by_wall_clock, wall_clock_error}));
    }
    return alignments;
}

} // namespace wirelat
