// SPDX-License-Identifier: MIT
#include "trace/join/conversations.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace wirelat {
namespace {

Key<3> key_of(const Endpoint& endpoint, bool is_tcp)
{
    Key<3> key{endpoint.port | (is_tcp ? 1U << 16 : 0U)};
    std::memcpy(&key[1], &endpoint.address, sizeof endpoint.address);
    return key;
}

bool is_group(const Address& address)
{
    const uint8_t first = wire_bytes(address)[0];
    return is_ipv4(address) ? first >= 224 : first == 0xff;
}

bool run_together(const Session& one, const Session& other)
{
    return one.boot_id == other.boot_id && one.started < other.ended && other.started < one.ended;
}

} // namespace

Conversations::Conversations(const Recordings& recordings, Landmarks& landmarks)
    : places(recordings.size())
{
    pair_by_endpoints(recordings);

    std::set<size_t> with_lone_flows;
    for (const Conversation& conversation : all)
        if (!conversation.has_both_ends())
            for (const Conversation::End& end : conversation.ends)
                with_lone_flows.insert(end.recordings.begin(), end.recordings.end());
    for (const size_t sender : with_lone_flows)
        for (const size_t receiver : with_lone_flows)
            if (!same_run(recordings[sender], recordings[receiver]))
                pair_by_content(sender, receiver, landmarks);

    // In the middle of a ping-pong both ends look alike, but only a server needs a known port.
    for (Conversation& conversation : all) {
        const auto& [one, other] = conversation.ends;
        const bool one_serves =
            one.flow != nullptr ? one.flow->serves : other.flow != nullptr && !other.flow->serves;
        if (!conversation.has_both_ends() || one_serves != other.flow->serves)
            conversation.client = one_serves ? 1 : 0;
    }
}

void Conversations::pair_by_endpoints(const Recordings& recordings)
{
    const bool several_hosts = has_several_hosts(recordings);
    std::map<std::tuple<Key<3>, Key<3>, size_t>, size_t> by_endpoints;
    for (size_t recording = 0; recording < recordings.size(); recording++) {
        for (const Flow& flow : recordings[recording].flows()) {
            // Between hosts, what never left one of them would only water the figures down.
            const bool stands_alone =
                several_hosts &&
                (flow.local.address == flow.remote.address ||
                 !(is_remote_host(flow.local.address) || is_group(flow.local.address)));
            const Key<3> local = key_of(flow.local, flow.is_tcp);
            const Key<3> remote = key_of(flow.remote, flow.is_tcp);
            const auto [entry, is_new] = by_endpoints.try_emplace(
                {std::min(local, remote), std::max(local, remote),
                 stands_alone ? 2 * recording + (local < remote ? 1 : 2) : 0},
                all.size());
            if (is_new)
                all.push_back({.is_tcp = flow.is_tcp,
                               .is_multicast =
                                   is_group(flow.local.address) || is_group(flow.remote.address)});

            FlowPlace& place =
                places[recording][flow.id] = {entry->second, local < remote ? 0U : 1U};
            Conversation::End& end = all[place.conversation].ends[place.end];
            place.is_repeat =
                end.flow != nullptr && end.flow->netns == flow.netns &&
                std::ranges::any_of(end.recordings, [&](size_t earlier) {
                    return earlier != recording && run_together(recordings[earlier].session(),
                                                                recordings[recording].session());
                });
            if (end.flow == nullptr)
                end.flow = &flow;
            if (!place.is_repeat)
                end.flows.emplace_back(recording, flow.id);
            if (!place.is_repeat && (end.recordings.empty() || end.recordings.back() != recording))
                end.recordings.push_back(recording);
        }
    }
}

const FlowPlace* Conversations::lone_place(size_t recording, uint64_t flow) const
{
    const auto place = places[recording].find(flow);
    if (place == places[recording].end() || all[place->second.conversation].has_both_ends())
        return nullptr;
    return &place->second;
}

void Conversations::pair_by_content(size_t sender, size_t receiver, Landmarks& landmarks)
{
    // One shared landmark can be chance.
    std::set<std::pair<size_t, size_t>> seen_once;
    for (const Landmark& landmark : landmarks.from_to(sender, receiver)) {
        const FlowPlace* from = lone_place(sender, landmark.sent.flow);
        const FlowPlace* to = lone_place(receiver, landmark.received.flow);
        if (from == nullptr || to == nullptr ||
            all[from->conversation].is_tcp != all[to->conversation].is_tcp ||
            seen_once.emplace(from->conversation, to->conversation).second)
            continue;

        const FlowPlace vacated = *to;
        const FlowPlace joined{from->conversation, 1 - from->end};
        Conversation::End& end = all[joined.conversation].ends[joined.end];
        end = std::exchange(all[vacated.conversation].ends[vacated.end], {});
        for (const auto& [recording, flow] : end.flows)
            places[recording][flow] = joined;
    }
}

bool Conversations::are_peers(size_t sender, size_t receiver, const Landmark& landmark) const
{
    const auto from = places[sender].find(landmark.sent.flow);
    const auto to = places[receiver].find(landmark.received.flow);
    return from != places[sender].end() && to != places[receiver].end() &&
           from->second.conversation == to->second.conversation &&
           from->second.end != to->second.end;
}

} // namespace wirelat
