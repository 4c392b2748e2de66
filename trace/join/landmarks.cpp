// SPDX-License-Identifier: MIT
#include "trace/join/landmarks.hpp"

namespace wirelat {
namespace {

constexpr uint64_t wanted = 100'000;

} // namespace

Landmarks::Landmarks(const Recordings& recordings) : recordings_(recordings)
{
    // Odd, so that it does not keep step with a sample that is a power of two.
    for (const RecordingReader& recording : recordings)
        one_in_ = std::max(one_in_, (recording.message_count() / wanted) | 1);
}

const Landmarks::Index& Landmarks::index_of(size_t recording)
{
    const auto [entry, is_new] = indexes_.try_emplace(recording);
    Index& index = entry->second;
    if (!is_new)
        return index;

    std::unordered_map<uint64_t, bool> is_tcp;
    for (const Flow& flow : recordings_[recording].flows())
        is_tcp[flow.id] = flow.is_tcp;

    auto cursor = recordings_[recording].messages(one_in_);
    for (Message message;
         index.sent.size() + index.received.size() < 4 * wanted && cursor.next(message);) {
        if (!message.nic)
            continue;
        const bool sent = message.is(Message::sent);
        const bool is_vague = message.nic->quality == WL_ABSENT;
        const Nanos earliest = is_vague ? message.call : message.nic_time() - message.nic->early;
        const Nanos latest = message.nic_time() + (is_vague ? message.stages[receive_stage::to_poll]
                                                            : message.nic->late);
        const Nanos time = sent ? earliest : latest;
        const auto [sighting, is_first] = (sent ? index.sent : index.received)
                                              .try_emplace(message.name(is_tcp[message.flow]),
                                                           Landmark::Sighting{message.flow, time});
        if (!is_first)
            sighting->second.reset();
    }
    return index;
}

void Landmarks::index_all()
{
    for (size_t recording = 0; recording < recordings_.size(); recording++)
        index_of(recording);
}

std::vector<Landmark> Landmarks::from_to(size_t sender, size_t receiver)
{
    const Sightings& all_received = index_of(receiver).received;
    std::vector<Landmark> landmarks;
    for (const auto& [name, sent] : index_of(sender).sent) {
        const auto twin = all_received.find(name);
        if (const auto received = twin == all_received.end() ? std::nullopt : twin->second;
            sent && received)
            landmarks.push_back({*sent, *received});
    }
    return landmarks;
}

} // namespace wirelat
