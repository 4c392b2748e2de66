// SPDX-License-Identifier: MIT
#include "trace/join/exchanges.hpp"

#include <algorithm>
#include <cmath>

namespace wirelat {
namespace {

constexpr unsigned turns_to_regain_trust = 8;

bool answers(const Message& reply, const Message& request, bool is_tcp)
{
    return reply.is(Message::follows) && !request.is(Message::partial) &&
           reply.after == (is_tcp ? request.end() : request.key);
}

/// How much of the wait for the poll may have passed before the packet came.
Nanos doubtful_wait(const Turn* turn, Message Turn::* received)
{
    if (turn == nullptr)
        return 0;
    const Message& message = turn->*received;
    return std::min(message.nic.value_or(NicStamp{}).late, message.stages[receive_stage::to_poll]);
}

RoundTrip split(const Turn* client, const Turn* server)
{
    RoundTrip times;
    auto* next = times.in_stage.begin();
    const auto append = [&](const Turn* turn, Message Turn::* message, size_t count) {
        if (turn != nullptr)
            std::copy_n((turn->*message).stages.begin(), count, next);
        next += count;
    };

    // Each difference is between two readings of one clock.
    const auto at_nic = [](const Turn* turn) {
        return turn == nullptr ? 0 : turn->reply.nic_time() - turn->request.nic_time();
    };
    append(client, &Turn::request, send_stage::count);
    Nanos& fabric = *next++ = client == nullptr ? 0 : at_nic(client) - at_nic(server);
    Nanos& server_wait = next[receive_stage::to_poll];
    append(server, &Turn::request, receive_stage::count);
    *next++ = server == nullptr ? 0 : server->reply.call - server->request.call;
    append(server, &Turn::reply, send_stage::count);
    Nanos& client_wait = next[receive_stage::to_poll];
    append(client, &Turn::reply, receive_stage::count);

    // A bounded interrupt may be an earlier packet's, whose poll was still to come. A negative
    // fabric proves that, and dropping such exchanges would hide the slowest polls.
    const Nanos at_client = doubtful_wait(client, &Turn::reply);
    const Nanos at_both = at_client + doubtful_wait(server, &Turn::request);
    if (fabric < 0 && fabric + at_both >= 0) {
        const double share = static_cast<double>(at_client) / static_cast<double>(at_both);
        const Nanos from_client = std::llround(static_cast<double>(-fabric) * share);
        client_wait -= from_client;
        server_wait -= -fabric - from_client;
        fabric = 0;
    }
    return times;
}

} // namespace

Exchanges::Exchanges(JoinContext& context)
    : context_(context), states_(context.conversations.size()),
      server_turns_(join_horizon + 2 * context.clocks.slack(), most_unjoined,
                    [](const Turn&, bool) {})
{
}

void Exchanges::read(const Origin& origin, const Message& message)
{
    const Conversation& conversation = context_.conversations[origin.conversation];
    const bool at_client = origin.end == conversation.client;
    const bool is_request = message.is(Message::sent) == at_client;
    if (conversation.is_multicast || (is_request && message.is(Message::head_only)))
        return;

    std::optional<Request>& request = states_[origin.conversation].last_request[origin.end];
    if (request && !is_request && answers(message, request->message, conversation.is_tcp))
        end_turn(origin, {request->message, message}, at_client);
    else if (request && (at_client || !conversation.has_both_ends()))
        give_up(request->origin, request->message,
                is_request ? Unmatched::no_reply : Unmatched::overlapping);

    if (is_request)
        request = {message, origin};
    else
        request.reset();
}

void Exchanges::end_turn(const Origin& origin, const Turn& turn, bool at_client)
{
    const Conversation& conversation = context_.conversations[origin.conversation];
    if (!conversation.has_both_ends()) {
        if (trusts(origin.conversation, !turn.request.is(Message::burst)))
            measure(origin, at_client ? &turn : nullptr, at_client ? nullptr : &turn);
        else
            give_up(origin, turn.request, Unmatched::overlapping);
    } else if (at_client) {
        client_turns_.push_back({turn, origin});
    } else {
        server_turns_.offer({origin.conversation, turn.request.name(conversation.is_tcp)},
                            context_.common_time(origin, turn.reply.call), turn);
    }
}

void Exchanges::settle_until(Nanos time)
{
    for (; !client_turns_.empty(); client_turns_.pop_front()) {
        const ClientTurn& oldest = client_turns_.front();
        const Nanos due =
            context_.common_time(oldest.origin, oldest.turn.reply.call) + context_.clocks.slack();
        if (due > time && client_turns_.size() <= most_unjoined)
            break;
        settle(oldest);
    }
}

bool Exchanges::trusts(size_t conversation, bool is_regular)
{
    unsigned& distrust = states_[conversation].distrust;
    const bool trusted = is_regular && distrust == 0;
    distrust = is_regular ? distrust - (trusted ? 0 : 1) : turns_to_regain_trust;
    return trusted;
}

void Exchanges::settle(const ClientTurn& client)
{
    const auto& [turn, origin] = client;
    const bool is_tcp = context_.conversations[origin.conversation].is_tcp;
    const auto [server, ambiguous] =
        server_turns_.take({origin.conversation, turn.request.name(is_tcp)});
    if (!server) {
        give_up(origin, turn.request,
                ambiguous ? Unmatched::identical
                          : context_.why_unseen(origin, turn.request.call, turn.reply.call));
        return;
    }

    // A UDP client also sends twice running after a loss, so there it is the server that tells.
    const bool same_reply = is_tcp ? turn.reply.key == server->reply.key
                                   : turn.reply.name(false) == server->reply.name(false);
    if (trusts(origin.conversation,
               same_reply && !(is_tcp ? turn : *server).request.is(Message::burst)))
        measure(origin, &turn, &*server);
    else
        give_up(origin, turn.request, Unmatched::overlapping);
}

void Exchanges::measure(const Origin& origin, const Turn* client, const Turn* server)
{
    const Turn& first = client != nullptr ? *client : *server;
    for (const Turn* turn : {client, server}) {
        if (turn != nullptr && (!turn->request.nic || !turn->reply.nic)) {
            give_up(origin, first.request, Unmatched::no_doorbell);
            return;
        }
    }

    const RoundTrip times = split(client, server);
    if (std::ranges::min(times.in_stage) < 0) {
        give_up(origin, first.request, Unmatched::inconsistent);
        return;
    }

    Conversation& conversation = context_.conversations[origin.conversation];
    const uint32_t weight = context_.sample_near(origin, first.request.call, 0);
    if (!first.request.is_sampled(conversation.is_tcp, weight))
        return;
    conversation.exchanges++;
    context_.sink.add(
        Exchange{.conversation = origin.conversation,
                 .view = context_.view_of(origin),
                 .client = client,
                 .server = server,
                 .began = first.request.call +
                          context_.recordings[origin.recording].session().wall_clock_offset,
                 .weight = weight,
                 .request_bytes = first.request.size,
                 .reply_bytes = server != nullptr ? server->reply.size : first.reply.size,
                 .times = times});
}

void Exchanges::give_up(const Origin& origin, const Message& request, Unmatched reason)
{
    // A request is sampled by its last byte.
    if (!request.is(Message::partial) && context_.is_owed(origin, request))
        context_.sink.unmatched_request(context_.view_of(origin), reason);
}

void Exchanges::finish()
{
    settle_until(never);
    for (const State& state : states_)
        for (const auto& request : state.last_request)
            if (request && (request->message.is(Message::sent) ||
                            context_.view_of(request->origin) != View::both))
                give_up(request->origin, request->message, Unmatched::no_reply);
}

} // namespace wirelat
