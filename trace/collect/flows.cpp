// SPDX-License-Identifier: MIT
#include "trace/collect/flows.hpp"

namespace wirelat {
namespace {

/// Past this many, all are forgotten, and the live ones start again under new ids.
constexpr size_t most_flows = 200'000;

Key<5> flow_key(const wl_message& datagram)
{
    Key<5> key{uint64_t{datagram.netns} << 32 | uint64_t{datagram.local_port} << 16 |
               datagram.remote_port};
    std::memcpy(&key[1], &datagram.local, sizeof datagram.local);
    std::memcpy(&key[3], &datagram.remote, sizeof datagram.remote);
    return key;
}

} // namespace

std::optional<Message> Flows::place(const wl_event& call, const wl_message& datagram)
{
    if (states_.size() >= most_flows)
        states_.clear();
    State& state = states_[flow_key(datagram)];

    const bool sent = call.kind == WL_EVENT_SEND;
    const bool follows = state.position != 0 && state.losses == losses_;
    const Fingerprint fingerprint{datagram.digest, datagram.length, datagram.ip_id};
    const bool sampled = fingerprint.is_sampled(sample_);

    // Both hosts keep the same requests, and with each the message that may be its reply.
    const bool kept = sampled || (follows && state.last_sampled && sent != state.last_sent);

    state.position += follows ? 1 : 2;
    state.burst = follows && sent == state.last_sent ? state.burst + 1 : 0;
    state.losses = losses_;
    state.last_sent = sent;
    state.last_sampled = sampled;
    if (!kept)
        return std::nullopt;

    if (state.id == 0)
        state.id = store_flow(call, datagram);
    return Message{.id = ++last_message_id_,
                   .flow = state.id,
                   .position = state.position,
                   .burst = state.burst,
                   .sent = sent,
                   .fingerprint = fingerprint,
                   .call = static_cast<Nanos>(call.time)};
}

uint64_t Flows::store_flow(const wl_event& call, const wl_message& datagram)
{
    sink_.add(Flow{.id = ++last_flow_id_,
                   .netns = datagram.netns,
                   .local = {datagram.local, datagram.local_port},
                   .remote = {datagram.remote, datagram.remote_port},
                   .chose_port = (call.flags & WL_FLAG_CHOSE_PORT) != 0,
                   .af_xdp = (call.flags & WL_FLAG_AF_XDP) != 0,
                   .pid = call.pid,
                   .process = process_names_(call.pid)});
    return last_flow_id_;
}

} // namespace wirelat
