// SPDX-License-Identifier: MIT
#include "trace/join/transits.hpp"

#include <algorithm>

namespace wirelat {
namespace {

size_t sender_of(const Origin& origin, bool sent)
{
    return 2 * origin.conversation + (sent ? origin.end : 1 - origin.end);
}

} // namespace

Transits::Transits(JoinContext& context)
    : context_(context),
      datagrams_(join_horizon + 2 * context.clocks.slack(), most_unjoined,
                 [this](const Sighting& sent, bool ambiguous) { give_up(sent, ambiguous); })
{
}

void Transits::read(const Origin& origin, const Message& message)
{
    const Conversation& conversation = context_.conversations[origin.conversation];
    const Sighting sighting{message, origin};
    const bool sent = message.is(Message::sent);
    if (!conversation.has_both_ends()) {
        if (message.nic)
            measure(sent ? &sighting : nullptr, sent ? nullptr : &sighting);
    } else if (!sent) {
        receives_.push_back(sighting);
    } else if (!conversation.is_tcp) {
        datagrams_.offer({sender_of(origin, true), message.name(false)},
                         context_.common_time(origin, message.call), sighting);
    } else if (!message.is(Message::head_only)) {
        expire_bytes(context_.common_time(origin, message.call));
        forget_last_lap(sender_of(origin, true), message.end());
        if (bytes_.size() >= most_unjoined ||
            !bytes_.try_emplace({sender_of(origin, true), message.end() - 1}, sighting).second)
            give_up(sighting, false);
    }
}

void Transits::settle_until(Nanos time)
{
    for (; !receives_.empty(); receives_.pop_front()) {
        const Sighting& oldest = receives_.front();
        const Nanos due =
            context_.common_time(oldest.origin, oldest.message.call) + context_.clocks.slack();
        if (due > time && receives_.size() <= most_unjoined)
            break;
        settle(oldest);
    }
}

void Transits::settle(const Sighting& received)
{
    const Conversation& conversation = context_.conversations[received.origin.conversation];
    if (conversation.is_tcp) {
        settle_stream(received);
        return;
    }

    const Key<2> key{sender_of(received.origin, false), received.message.name(false)};
    if (!conversation.is_multicast) {
        if (const auto sent = datagrams_.take(key).value)
            measure(&*sent, &received);
    } else if (Sighting* sent = datagrams_.peek(key)) {
        sent->was_received = true;
        measure(sent, &received);
    }
}

void Transits::settle_stream(const Sighting& received)
{
    const size_t sender = sender_of(received.origin, false);
    const auto settle_range = [&](uint32_t first, uint32_t last) {
        const auto from = bytes_.lower_bound({sender, first});
        const auto to = bytes_.upper_bound({sender, last});
        std::for_each(from, to, [&](const auto& entry) { measure(&entry.second, &received); });
        bytes_.erase(from, to);
    };

    const uint32_t first = received.message.key;
    const uint32_t last = received.message.end() - 1;
    if (received.message.length == 0)
        return;
    settle_range(first, last < first ? UINT32_MAX : last);
    if (last < first)
        settle_range(0, last);
}

void Transits::measure(const Sighting* sent, const Sighting* received)
{
    const auto& [message, origin, unused] = sent != nullptr ? *sent : *received;
    Conversation& conversation = context_.conversations[origin.conversation];
    Transit transit{.conversation = origin.conversation,
                    .view = context_.view_of(origin),
                    .from_client = (origin.end == conversation.client) == (sent != nullptr),
                    .sent = sent != nullptr ? &sent->message : nullptr,
                    .received = received != nullptr ? &received->message : nullptr,
                    .weight = context_.sample_near(origin, message.call, 0),
                    .sender = origin.recording,
                    .receiver = (received != nullptr ? received->origin : origin).recording};
    if (!message.is_sampled(conversation.is_tcp, transit.weight))
        return;

    bool consistent = true;
    for (const Message* end : {transit.sent, transit.received})
        consistent = consistent && (end == nullptr || std::ranges::min(end->stages) >= 0);
    if (sent != nullptr && received != nullptr) {
        if (!message.nic) {
            if (context_.is_owed(origin, message))
                context_.sink.unmatched_message(Unmatched::no_doorbell);
            return;
        }
        const Nanos left = message.nic_time();
        if (const auto offset =
                context_.clocks.offset(origin.recording, received->origin.recording, left)) {
            // The bound rests on a part of the messages, and this one may be faster than those.
            const Nanos fabric = received->message.nic_time() - left - offset->value;
            const NicStamp arrived = received->message.nic.value_or(NicStamp{});
            const Nanos error = offset->error + std::max(message.nic->late + arrived.early,
                                                         message.nic->early + arrived.late);
            consistent = consistent && fabric + error >= 0;
            transit.fabric = {std::max<Nanos>(fabric, 0), error};
        }
    }

    if (consistent) {
        conversation.messages++;
        context_.sink.add(transit);
    } else if (transit.view == View::both) {
        context_.sink.unmatched_message(Unmatched::inconsistent);
    }
}

void Transits::give_up(const Sighting& sent, bool ambiguous)
{
    if (sent.was_received || !context_.is_owed(sent.origin, sent.message))
        return;
    Unmatched reason = ambiguous ? Unmatched::identical : Unmatched::no_doorbell;
    if (!ambiguous && sent.message.nic)
        reason = context_.why_unseen(sent.origin, sent.message.call, sent.message.nic_time());
    context_.sink.unmatched_message(reason);

    Conversation& conversation = context_.conversations[sent.origin.conversation];
    if (reason == Unmatched::not_seen_by_peer && !conversation.is_tcp)
        conversation.vanished++;
}

// Nothing lies ahead of a sender but what was never matched before its numbers wrapped.
void Transits::forget_last_lap(size_t sender, uint32_t position)
{
    constexpr uint32_t clear_of_reordering = 1 << 28;
    const uint32_t from = position + clear_of_reordering;
    for (auto entry = bytes_.lower_bound({sender, from});
         entry != bytes_.end() && entry->first.first == sender &&
         entry->first.second - from < 1U << 31;
         entry = bytes_.erase(entry))
        give_up(entry->second, false);
}

void Transits::expire_bytes(Nanos time)
{
    if (time != never && std::abs(time - last_expiry_) < second)
        return;
    last_expiry_ = time;
    std::erase_if(bytes_, [&](const auto& entry) {
        const Sighting& sent = entry.second;
        const bool is_old =
            context_.common_time(sent.origin, sent.message.call) < time - join_horizon;
        if (is_old)
            give_up(sent, false);
        return is_old;
    });
}

void Transits::finish()
{
    settle_until(never);
    datagrams_.expire(never);
    expire_bytes(never);
}

} // namespace wirelat
