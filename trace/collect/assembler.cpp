// SPDX-License-Identifier: MIT
#include "trace/collect/assembler.hpp"

#include "trace/store/gaps.hpp"

#include <algorithm>

namespace wirelat {
namespace {

constexpr Nanos horizon = 10 * second;
constexpr size_t most_waiting = 200'000;

/// More than a TX ring holds, or one poll delivers.
constexpr size_t largest_batch = 4096;

/// What a receive call can tell of its datagram.
Key<2> receive_key(const wl_message& datagram)
{
    return {uint64_t{datagram.netns} << 32 | datagram.digest,
            uint64_t{datagram.local_port} << 16 | datagram.length};
}

Key<3> send_key(const wl_message& datagram)
{
    Key<2> remote{};
    std::memcpy(remote.data(), &datagram.remote, sizeof remote);
    const Key<2> local = receive_key(datagram);
    return {local[0], local[1] << 32 | uint64_t{datagram.remote_port} << 16 | datagram.ip_id,
            KeyHash{}(remote)};
}

Nanos as_time(uint64_t stamp)
{
    return static_cast<Nanos>(stamp);
}

/// How long the reader was neither in this call nor woken in a wait, after the datagram was there.
Nanos busy_time(Nanos readable, const wl_event& receive)
{
    const Nanos entered = as_time(receive.entered);
    if (readable == 0 || entered <= readable)
        return 0;
    const Nanos waking =
        std::min(as_time(receive.until), entered) - std::max(as_time(receive.since), readable);
    return entered - readable - std::max<Nanos>(waking, 0);
}

} // namespace

Assembler::Assembler(RecordingSink& sink, uint32_t sample, bool driver_traced,
                     Flows::ProcessNames process_names)
    : sink_(sink), driver_traced_(driver_traced), flows_(sink, sample, std::move(process_names)),
      sends_(horizon, most_waiting, [this](const Message& message, bool) { sink_.add(message); }),
      arrivals_(horizon, most_waiting,
                [this](const Arrival&, bool ambiguous) { never_read_ += ambiguous ? 0 : 1; })
{
}

void Assembler::feed(const wl_event& event)
{
    flush_kicked(as_time(event.time));
    switch (event.kind) {
    case WL_EVENT_SEND:
        on_send(event);
        break;
    case WL_EVENT_POSTED:
        if (posted_.size() == largest_batch)
            posted_.pop_front();
        posted_.push_back(event);
        break;
    case WL_EVENT_DOORBELL:
        on_doorbell(event);
        break;
    case WL_EVENT_KICK:
        on_kick(event);
        break;
    case WL_EVENT_ARRIVAL:
        on_arrival(event);
        break;
    case WL_EVENT_POLL_END:
        on_poll_end(event);
        break;
    case WL_EVENT_RECEIVE:
        on_receive(event);
        break;
    default:
        break;
    }
}

void Assembler::on_send(const wl_event& event)
{
    auto message = flows_.place(event, event.message);
    if (!message)
        return;

    const Nanos returned = as_time(event.until);
    if ((event.flags & WL_FLAG_AF_XDP) == 0 ||
        ((event.flags & WL_FLAG_OUR_DRIVER) != 0 && driver_traced_)) {
        sends_.offer(send_key(event.message), message->call, *message);
    } else if ((event.flags & WL_FLAG_COPY_MODE) != 0) {
        message->nic = {
            .time = message->call, .quality = WL_BOUNDED, .late = returned - message->call};
        kicked_.push_back({*message, event.socket, returned});
        if (kicked_.size() > largest_batch)
            flush_kicked(kicked_.front().returned + 1);
    } else {
        // Another driver's zero-copy path rings some time after the kick, and tells nobody.
        message->nic = {.time = returned, .quality = WL_ABSENT};
        sink_.add(*message);
    }
}

void Assembler::on_doorbell(const wl_event& event)
{
    const auto ring_for = [&](const wl_event& posted) {
        if (posted.ring != event.ring)
            return as_time(event.time - posted.time) > horizon;

        // After a loss, this may not be the first doorbell since the frame was posted.
        if ((event.flags & WL_FLAG_REFUSED) != 0 || posted.lost != event.lost)
            return true;
        if (auto message = sends_.take(send_key(posted.message)).value) {
            message->nic = event.quality == WL_EXACT
                               ? NicStamp{.time = as_time(event.time), .quality = WL_EXACT}
                               : NicStamp{.time = as_time(posted.time),
                                          .quality = WL_BOUNDED,
                                          .late = as_time(event.time - posted.time)};
            sink_.add(*message);
        }
        return true;
    };
    std::erase_if(posted_, ring_for);
}

// A virtual NIC rings once for each frame, but only the first ring of a call is surely the first
// frame's. So a batch keeps the bounds of its call.
void Assembler::on_kick(const wl_event& event)
{
    const Nanos time = as_time(event.time);
    const auto in_call = [&](const Kicked& send) {
        return send.socket == event.socket && send.message.call <= time && time <= send.returned;
    };
    const auto first = std::ranges::find_if(kicked_, in_call);
    if (first == kicked_.end() || std::any_of(first + 1, kicked_.end(), in_call))
        return;

    Message& message = first->message;
    message.nic = {.time = time, .quality = WL_BOUNDED, .early = time - message.call};
    sink_.add(message);
    kicked_.erase(first);
}

void Assembler::flush_kicked(Nanos time)
{
    for (; !kicked_.empty() && kicked_.front().returned < time; kicked_.pop_front())
        sink_.add(kicked_.front().message);
}

void Assembler::on_arrival(const wl_event& event)
{
    const Nanos seen = as_time(event.time);
    NicStamp interrupt{.time = event.since == 0 ? seen : as_time(event.since),
                       .quality = static_cast<wl_quality>(event.quality)};
    if (interrupt.quality == WL_BOUNDED)
        interrupt.late = seen - interrupt.time;

    const Key<2> key = receive_key(event.message);
    arrivals_.offer(key, seen, {event.message, interrupt});
    if (auto& keys = in_poll_[event.cpu]; keys.size() < largest_batch)
        keys.push_back(key);
}

void Assembler::on_poll_end(const wl_event& event)
{
    auto& keys = in_poll_[event.cpu];
    for (const Key<2>& key : keys)
        if (Arrival* arrival = arrivals_.peek(key))
            arrival->readable = as_time(event.time);
    keys.clear();
}

void Assembler::on_receive(const wl_event& event)
{
    const auto [arrival, ambiguous] =
        arrivals_.take(receive_key(event.message), (event.flags & WL_FLAG_DRAINED) != 0);
    if (!arrival) {
        (ambiguous ? identical_ : no_arrival_)++;
        return;
    }
    if (auto message = flows_.place(event, arrival->datagram)) {
        message->nic = arrival->interrupt;
        message->wait = busy_time(arrival->readable, event);
        sink_.add(*message);
    }
}

void Assembler::expire(Nanos time)
{
    flush_kicked(time);
    sends_.expire(time);
    arrivals_.expire(time);
}

void Assembler::finish()
{
    flush_kicked(never);
    sends_.clear();
    arrivals_.clear();
}

Counters Assembler::counters() const
{
    return {{gap::no_arrival.name, no_arrival_},
            {gap::never_read.name, never_read_},
            {gap::identical.name, identical_}};
}

} // namespace wirelat
