// SPDX-License-Identifier: MIT
#include "trace/join/landmarks.hpp"

#include <algorithm>
#include <future>
#include <unordered_set>

namespace wirelat {
namespace {

constexpr uint64_t wanted = 100'000;
constexpr size_t most_held = 4 * wanted;

} // namespace

Landmarks::Landmarks(const Recordings& recordings) : recordings_(recordings)
{
    // Odd, so that it does not keep step with a sample that is a power of two.
    for (const RecordingReader& recording : recordings)
        one_in_ = std::max(one_in_, (recording.message_count() / wanted) | 1);
}

size_t Landmarks::merge_twins(std::vector<Named>& sightings)
{
    std::ranges::sort(sightings, {}, &Named::name);
    size_t kept = 0;
    for (const Named& next : sightings) {
        if (kept != 0 && sightings[kept - 1].name == next.name)
            sightings[kept - 1].has_twin = true;
        else
            sightings[kept++] = next;
    }
    sightings.resize(kept);
    return kept;
}

Landmarks::Index Landmarks::read_index(const RecordingReader& recording) const
{
    std::unordered_set<uint64_t> tcp_flows;
    for (const Flow& flow : recording.flows())
        if (flow.is_tcp)
            tcp_flows.insert(flow.id);

    Index index;
    size_t held = 0;
    auto cursor = recording.messages(one_in_);
    for (Message message; cursor.next(message);) {
        if (!message.nic)
            continue;
        const bool sent = message.is(Message::sent);
        const bool is_vague = message.nic->quality == WL_ABSENT;
        const Nanos earliest = is_vague ? message.call : message.nic_time() - message.nic->early;
        const Nanos latest = message.nic_time() + (is_vague ? message.stages[receive_stage::to_poll]
                                                            : message.nic->late);
        (sent ? index.sent : index.received)
            .push_back({message.name(tcp_flows.contains(message.flow)),
                        {message.flow, sent ? earliest : latest}});

        // One heartbeat, however often it repeats, must not take the room of all that follows.
        if (++held == most_held) {
            held = merge_twins(index.sent) + merge_twins(index.received);
            if (held > most_held * 3 / 4)
                break;
        }
    }
    merge_twins(index.sent);
    merge_twins(index.received);
    return index;
}

void Landmarks::index_all()
{
    if (!indexes_.empty())
        return;
    std::vector<std::future<Index>> coming;
    coming.reserve(recordings_.size());
    for (const RecordingReader& recording : recordings_)
        coming.push_back(std::async(std::launch::async, [&] { return read_index(recording); }));
    for (std::future<Index>& index : coming)
        indexes_.push_back(index.get());
}

std::vector<Landmark> Landmarks::from_to(size_t sender, size_t receiver)
{
    index_all();
    const std::vector<Named>& received = indexes_[receiver].received;
    std::vector<Landmark> landmarks;
    auto twin = received.begin();
    for (const Named& sent : indexes_[sender].sent) {
        while (twin != received.end() && twin->name < sent.name)
            twin++;
        if (twin != received.end() && twin->name == sent.name && !twin->has_twin && !sent.has_twin)
            landmarks.push_back({sent.sighting, twin->sighting});
    }
    return landmarks;
}

} // namespace wirelat
