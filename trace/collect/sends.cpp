// SPDX-License-Identifier: MIT
#include "trace/collect/sends.hpp"

#include "trace/collect/limits.hpp"
#include "trace/store/gaps.hpp"

#include <algorithm>

namespace wirelat {
namespace {

/// IPv4's smallest segment size. A longer send may leave in pieces, so both its ends are followed.
constexpr uint32_t surely_one_segment = 536;

Key<3> datagram_key(const wl_message& datagram)
{
    const wl_flow& flow = datagram.flow;
    Key<2> remote{};
    std::memcpy(remote.data(), &flow.remote, sizeof remote);
    return {uint64_t{flow.netns} << 32 | datagram.key,
            uint64_t{datagram.length} << 32 | uint64_t{flow.local_port} << 16 | flow.remote_port,
            KeyHash{}(remote) ^ datagram.ip_id};
}

} // namespace

Sends::Sends(RecordingSink& sink, Flows& flows, bool driver_traced)
    : sink_(sink), flows_(flows), driver_traced_(driver_traced),
      datagrams_(step_horizon, most_waiting,
                 [this](const Sending& sending, bool) { give_up(sending.message); })
{
}

void Sends::give_up(const Message& message)
{
    if (message.flow == 0)
        never_queued_++;
    else
        sink_.add(message);
}

void Sends::on_send(const wl_event& event)
{
    if (event.message.is_tcp != 0)
        on_stream_send(event);
    else
        on_library_send(event);
}

void Sends::on_library_send(wl_event event)
{
    const Nanos entered = as_time(event.time);
    const Nanos duration = as_time(event.until) - entered;
    flush_kicked(entered);
    if (!flows_.take_turn(event.message, event.flags, entered, true))
        return;

    Message message = flows_.begin_message(event.message, event.flags, entered, true);
    message.flow = flows_.id_of(event.message, event.flags, event.pid);
    if ((event.flags & WL_FLAG_OUR_DRIVER) != 0 && driver_traced_) {
        datagrams_.offer(datagram_key(event.message), entered, {message});
    } else if ((event.flags & WL_FLAG_COPY_MODE) != 0) {
        message.nic = {.quality = WL_BOUNDED, .late = duration};
        kicked_.push_back({message, event.socket, entered + duration});
        if (kicked_.size() > largest_batch)
            flush_kicked(kicked_.front().returned + 1);
    } else {
        // Another driver's zero-copy path rings some time after the kick, and tells nobody.
        message.nic = {.quality = WL_ABSENT};
        message.stages[send_stage::stack] = duration;
        sink_.add(message);
    }
}

// A request is timed by its last byte, a reply by its first, and a stream by the sampled ones.
void Sends::on_stream_send(const wl_event& event)
{
    const wl_message& call = event.message;
    const auto follow = [&](uint32_t length, uint8_t flag) {
        if (bytes_.size() >= most_waiting) {
            evicted_++;
            return;
        }
        Message message = flows_.begin_message(call, event.flags, as_time(event.time), true);
        message.length = length;
        message.flags |= flag;
        bytes_.emplace(message.end() - 1, StreamSend{{message},
                                                     call.flow,
                                                     event.flags,
                                                     event.pid,
                                                     as_time(event.since),
                                                     as_time(event.until)});
    };

    if (call.length <= surely_one_segment) {
        follow(call.length, 0);
        return;
    }
    if ((event.flags & WL_FLAG_FOLLOWS) != 0)
        follow(1, Message::head_only);
    if (const uint32_t span = wl_sampled_span(call.key, call.length, flows_.one_in))
        follow(span, span == call.length && (event.flags & WL_FLAG_CUT_SHORT) == 0
                         ? 0
                         : Message::partial);
}

/// `visit` returns true to be done with a byte.
template <typename Visit>
void Sends::for_each_byte_in(const wl_message& segment, Visit visit)
{
    auto entry = bytes_.lower_bound(segment.key);
    for (size_t left = bytes_.size(); left != 0; left--) {
        if (entry == bytes_.end())
            entry = bytes_.begin(); // Sequence numbers wrap.
        if (entry->first - segment.key >= segment.length)
            break;
        const bool done =
            is_same_connection(entry->second.socket, segment.flow) && visit(entry->second);
        entry = done ? bytes_.erase(entry) : std::next(entry);
    }
}

void Sends::on_queued(const wl_event& event)
{
    if (event.message.is_tcp != 0) {
        on_stream_queued(event);
        return;
    }
    Message message =
        flows_.begin_message(event.message, event.flags, as_time(event.entered), true);
    message.flow = flows_.id_of(event.message, event.flags, event.pid);
    datagrams_.offer(datagram_key(event.message), as_time(event.time),
                     {message, as_time(event.time)});
}

void Sends::on_stream_queued(const wl_event& event)
{
    const Nanos queued = as_time(event.time);
    erase_behind(bytes_, event.message.key, [&](const StreamSend& send) {
        const bool was_missed = send.queued == 0 &&
                                is_same_connection(send.socket, event.message.flow) &&
                                static_cast<int32_t>(event.message.key - send.message.end()) >= 0;
        never_queued_ += was_missed ? 1 : 0;
        return was_missed;
    });
    for_each_byte_in(event.message, [&](StreamSend& send) {
        // If the qdisc drops a segment, the wait for its repeat is the qdisc's time.
        if (send.queued != 0)
            return false;
        send.queued = queued;
        send.message.flow = flows_.id_of(event.message, send.flags, send.pid);
        send.message.stages[send_stage::buffer] =
            as_time(wl_time_in_send_buffer(send.message.call, send.woken, send.returned, queued));
        return false;
    });
}

void Sends::on_posted(const wl_event& event)
{
    const auto post = [&](const Sending& sending) {
        if (posted_.size() == largest_batch) {
            give_up(posted_.front().sending.message);
            posted_.pop_front();
        }
        posted_.push_back({sending, event.ring, as_time(event.time), event.lost});
        return true;
    };

    if (event.message.is_tcp != 0)
        for_each_byte_in(event.message,
                         [&](const StreamSend& send) { return send.queued != 0 && post(send); });
    else if (const auto sending = datagrams_.take(datagram_key(event.message)).value)
        post(*sending);
}

void Sends::on_doorbell(const wl_event& event)
{
    const Nanos rung = as_time(event.time);
    std::erase_if(posted_, [&](const Posted& posted) {
        if (posted.ring != event.ring)
            return false;

        // After a loss, this may not be the first doorbell since the frame was posted.
        Message message = posted.sending.message;
        if ((event.flags & WL_FLAG_REFUSED) == 0 && posted.lost == event.lost) {
            const bool exact = event.quality == WL_EXACT;
            const Nanos queued = posted.sending.queued != 0 ? posted.sending.queued : posted.time;
            Stages& stages = message.stages;
            stages[send_stage::stack] = queued - message.call - stages[send_stage::buffer];
            stages[send_stage::qdisc] = posted.time - queued;
            stages[send_stage::driver] = exact ? rung - posted.time : 0;
            message.nic = {.quality = exact ? WL_EXACT : WL_BOUNDED,
                           .late = exact ? 0 : rung - posted.time};
        }
        sink_.add(message);
        return true;
    });
}

// A virtual NIC rings once for each frame, but only the first ring of a call is surely the first
// frame's. So a batch keeps the bounds of its call.
void Sends::on_kick(const wl_event& event)
{
    const Nanos time = as_time(event.time);
    const auto in_call = [&](const Kicked& send) {
        return send.socket == event.socket && send.message.call <= time && time <= send.returned;
    };
    const auto first = std::ranges::find_if(kicked_, in_call);
    if (first == kicked_.end() || std::any_of(first + 1, kicked_.end(), in_call))
        return;

    Message& message = first->message;
    message.stages[send_stage::stack] = time - message.call;
    message.nic = {.quality = WL_BOUNDED, .early = time - message.call};
    sink_.add(message);
    kicked_.erase(first);
}

void Sends::flush_kicked(Nanos time)
{
    for (; !kicked_.empty() && kicked_.front().returned < time; kicked_.pop_front())
        sink_.add(kicked_.front().message);
}

void Sends::expire(Nanos time)
{
    flush_kicked(time);
    datagrams_.expire(time);

    const auto give_up_if_old = [&](const Message& message) {
        const bool is_old = time - message.call > step_horizon;
        if (is_old)
            give_up(message);
        return is_old;
    };
    std::erase_if(bytes_, [&](const auto& entry) { return give_up_if_old(entry.second.message); });
    std::erase_if(posted_,
                  [&](const Posted& posted) { return give_up_if_old(posted.sending.message); });
}

void Sends::count_into(Counters& counters) const
{
    counters[gap::never_queued.name] += never_queued_;
    counters[gap::evicted.name] += evicted_;
}

} // namespace wirelat
