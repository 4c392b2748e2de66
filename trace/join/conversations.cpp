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

bool stays_at_home(const Flow& flow)
{
    const Address& local = flow.local.address;
    return local == flow.remote.address || !(is_remote_host(local) || is_group(local));
}

/// False if another recorder on the same host has recorded this end at the same time.
bool add_flow(Conversation::End& end, const Recordings& recordings, size_t recording,
              const Flow& flow)
{
    const Session& session = recordings[recording].session();
    const auto ran_alongside = [&](size_t earlier) {
        const Session& other = recordings[earlier].session();
        return earlier != recording && other.boot_id == session.boot_id &&
               other.started < session.ended && session.started < other.ended;
    };
    if (end.flow == nullptr)
        end.flow = &flow;
    if (end.flow->netns == flow.netns && std::ranges::any_of(end.recordings, ran_alongside))
        return false;

    end.flows.emplace_back(recording, flow.id);
    if (end.recordings.empty() || end.recordings.back() != recording)
        end.recordings.push_back(recording);
    return true;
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
        const Flow* one = conversation.ends[0].flow;
        const Flow* other = conversation.ends[1].flow;
        if (one != nullptr && (other == nullptr || one->serves != other->serves))
            conversation.client = one->serves ? 1 : 0;
        else if (one == nullptr && other != nullptr)
            conversation.client = other->serves ? 0 : 1;
    }
}

void Conversations::pair_by_endpoints(const Recordings& recordings)
{
    const bool several_hosts = has_several_hosts(recordings);
    std::map<std::tuple<Key<3>, Key<3>, size_t>, size_t> by_endpoints;
    for (size_t recording = 0; recording < recordings.size(); recording++) {
        for (const Flow& flow : recordings[recording].flows()) {
            const Key<3> local = key_of(flow.local, flow.is_tcp);
            const Key<3> remote = key_of(flow.remote, flow.is_tcp);
            const auto end = static_cast<size_t>(remote < local);

            // Between hosts, what never left one of them would only water the figures down.
            const size_t apart = several_hosts && stays_at_home(flow) ? 2 * recording + end + 1 : 0;
            const auto [entry, is_new] = by_endpoints.try_emplace(
                {std::min(local, remote), std::max(local, remote), apart}, all.size());
            if (is_new)
                all.push_back({.is_tcp = flow.is_tcp,
                               .is_multicast =
                                   is_group(flow.local.address) || is_group(flow.remote.address)});

            const bool is_repeat =
                !add_flow(all[entry->second].ends[end], recordings, recording, flow);
            places[recording][flow.id] = {entry->second, end, is_repeat};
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
