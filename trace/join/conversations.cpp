// SPDX-License-Identifier: MIT
#include "trace/join/conversations.hpp"

#include "trace/join/rendezvous.hpp"

namespace wirelat {
namespace {

Key<3> key_of(const Endpoint& endpoint)
{
    Key<3> key{endpoint.port};
    std::memcpy(&key[1], &endpoint.address, sizeof endpoint.address);
    return key;
}

} // namespace

Conversations::Conversations(const Recordings& recordings) : places(recordings.size())
{
    std::map<std::pair<Key<3>, Key<3>>, size_t> by_endpoints;
    for (size_t recording = 0; recording < recordings.size(); recording++) {
        for (const Flow& flow : recordings[recording].flows()) {
            const Key<3> local = key_of(flow.local);
            const Key<3> remote = key_of(flow.remote);
            const auto [entry, is_new] =
                by_endpoints.try_emplace(std::minmax(local, remote), all.size());
            if (is_new)
                all.emplace_back();

            const FlowPlace place{entry->second, local < remote ? 0U : 1U};
            places[recording][flow.id] = place;
            if (Conversation::End& end = all[place.conversation].ends[place.end];
                end.flow == nullptr)
                end = {&flow, recording};
        }
    }

    // In the middle of a ping-pong both ends look alike, but only a server needs a known port.
    for (Conversation& conversation : all) {
        const auto& ends = conversation.ends;
        if (conversation.has_both_ends() && ends[0].flow->chose_port != ends[1].flow->chose_port)
            conversation.client = ends[0].flow->chose_port ? 1 : 0;
    }
}

} // namespace wirelat
