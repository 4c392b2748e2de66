// SPDX-License-Identifier: MIT
#include "trace/collect/assembler.hpp"

namespace wirelat {

void Assembler::feed(const wl_event& event)
{
    switch (event.kind) {
    case WL_EVENT_SEND:
        sends_.on_send(event);
        break;
    case WL_EVENT_QUEUED:
        sends_.on_queued(event);
        break;
    case WL_EVENT_POSTED:
        sends_.on_posted(event);
        break;
    case WL_EVENT_DOORBELL:
        sends_.on_doorbell(event);
        break;
    case WL_EVENT_KICK:
        sends_.on_kick(event);
        break;
    case WL_EVENT_ARRIVAL:
        receives_.on_arrival(event);
        break;
    case WL_EVENT_MOVED:
        receives_.on_moved(event);
        break;
    case WL_EVENT_POLL_END:
        receives_.on_poll_end(event);
        break;
    case WL_EVENT_HOLE_FILLED:
        receives_.on_hole_filled(event);
        break;
    case WL_EVENT_RECEIVE:
        receives_.on_receive(event);
        break;
    default:
        break;
    }
}

void Assembler::expire(Nanos time)
{
    sends_.expire(time);
    receives_.expire(time);
    flows.expire(time);
}

void Assembler::count_into(Counters& counters) const
{
    sends_.count_into(counters);
    receives_.count_into(counters);
}

} // namespace wirelat
