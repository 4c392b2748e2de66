// SPDX-License-Identifier: MIT
#include "trace/collect/flows.hpp"

#include <utility>

namespace wirelat {

Flows::State& Flows::state_of(const wl_message& seen)
{
    Key<6> key{seen.is_tcp};
    static_assert(sizeof seen.flow == sizeof key - sizeof key[0]);
    std::memcpy(&key[1], &seen.flow, sizeof seen.flow);
    return states_.use(key).first;
}

void Flows::expire(Nanos time)
{
    states_.forget_unused(time, [this](const State& state) { sink_.forget_flow(state.id); });
}

Message Flows::begin_message(const wl_message& seen, uint16_t event_flags, Nanos call, bool sent)
{
    const uint8_t flags = (sent ? Message::sent : 0) |
                          ((event_flags & WL_FLAG_BURST) != 0 ? Message::burst : 0) |
                          ((event_flags & WL_FLAG_FOLLOWS) != 0 ? Message::follows : 0);
    return {.id = ++last_message_id_,
            .flags = flags,
            .key = seen.key,
            .length = seen.length,
            .size = seen.length,
            .ip_id = seen.ip_id,
            .after = seen.after,
            .call = call};
}

uint64_t Flows::id_of(const wl_message& seen, uint16_t flags, uint32_t pid)
{
    State& state = state_of(seen);
    if (state.id == 0) {
        state.id = ++last_flow_id_;
        sink_.add(Flow{.id = state.id,
                       .netns = seen.flow.netns,
                       .is_tcp = seen.is_tcp != 0,
                       .local = {seen.flow.local, seen.flow.local_port},
                       .remote = {seen.flow.remote, seen.flow.remote_port},
                       .serves = (flags & WL_FLAG_SERVES) != 0,
                       .af_xdp = (flags & WL_FLAG_AF_XDP) != 0,
                       .pid = pid,
                       .process = process_names_(pid)});
    }
    return state.id;
}

bool Flows::take_turn(wl_message& seen, uint16_t& flags, Nanos time, bool sent)
{
    State& state = state_of(seen);
    if (std::exchange(state.losses, losses_) != losses_)
        state.sending = state.receiving = {};
    return wl_take_turn(sent ? &state.sending : &state.receiving,
                        sent ? &state.receiving : &state.sending, time, one_in, &seen, &flags) != 0;
}

} // namespace wirelat
