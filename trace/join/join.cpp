// SPDX-License-Identifier: MIT
#include "trace/join/join.hpp"

#include "trace/join/rendezvous.hpp"
#include "user/system/process.hpp"

#include <algorithm>
#include <numeric>

namespace wirelat {
namespace {

constexpr Nanos horizon = 30 * second;
constexpr size_t most_waiting = 250'000;

struct ClientTurn {
    Turn turn;
    size_t conversation;
    size_t recording;
    Nanos due; ///< on the common clock, when the server's turn has surely been read
};

struct FlowState {
    FlowPlace place;
    std::optional<Message> request; ///< the flow's last message, if it may be a request
};

struct Stream {
    MessageCursor cursor;
    Message head;
    bool has_head = false;
    std::unordered_map<uint64_t, FlowState> flows;
};

Key<3> key_of(size_t conversation, const Turn& turn)
{
    return {conversation, turn.request.fingerprint.bits(), turn.reply.fingerprint.bits()};
}

class Joiner {
public:
    Joiner(const Recordings& recordings, Conversations& conversations,
           const std::function<void(const Exchange&)>& emit)
        : recordings_(recordings), conversations_(conversations.all), emit_(emit),
          alignments_(align_clocks(recordings)),
          slack_(2 * std::ranges::max(alignments_, {}, &Alignment::error).error),
          server_turns_(horizon + 2 * slack_, most_waiting, [](const Turn&, bool) {})
    {
        for (size_t index = 0; index < recordings.size(); index++) {
            result_.sample = std::lcm<uint64_t>(result_.sample, recordings[index].session().sample);
            Stream& stream = streams_.emplace_back(Stream{recordings[index].messages()});
            stream.has_head = stream.cursor.next(stream.head);
            for (const auto& [id, place] : conversations.places[index])
                stream.flows[id].place = place;
        }
    }

    JoinResult run()
    {
        for (auto index = earliest_stream(); index && !stop_requested();
             index = earliest_stream()) {
            Stream& stream = streams_[*index];
            settle_until(head_time(*index));
            read(*index, stream.head);
            stream.has_head = stream.cursor.next(stream.head);
        }
        if (stop_requested())
            return result_;

        settle_until(never);
        for (const Stream& stream : streams_)
            for (const auto& [id, flow] : stream.flows)
                if (flow.request && flow.request->sent)
                    give_up(*flow.request, Unmatched::no_reply);
        return result_;
    }

private:
    [[nodiscard]] Nanos head_time(size_t index) const
    {
        return streams_[index].head.call + alignments_[index].shift;
    }

    [[nodiscard]] std::optional<size_t> earliest_stream() const
    {
        std::optional<size_t> earliest;
        for (size_t index = 0; index < streams_.size(); index++)
            if (streams_[index].has_head && (!earliest || head_time(index) < head_time(*earliest)))
                earliest = index;
        return earliest;
    }

    void read(size_t recording, const Message& message)
    {
        const auto found = streams_[recording].flows.find(message.flow);
        if (found == streams_[recording].flows.end())
            recordings_[recording].fail_as_damaged("a message has no flow");
        auto& [place, request] = found->second;

        Conversation& conversation = conversations_[place.conversation];
        if (!conversation.has_both_ends()) {
            result_.one_sided_messages++;
            return;
        }
        // Where the ports do not tell, the client is the one that spoke first.
        if (!conversation.client)
            conversation.client = message.sent ? place.end : 1 - place.end;
        const bool at_client = place.end == conversation.client;
        const bool is_request = message.sent == at_client;
        const bool follows = request && message.position == request->position + 1;

        if (follows && !is_request) {
            const Turn turn{*request, message};
            if (at_client)
                client_turns_.push_back(
                    {turn, place.conversation, recording, head_time(recording) + slack_});
            else
                server_turns_.offer(key_of(place.conversation, turn), head_time(recording), turn);
        } else if (request && at_client) {
            // Sampling also leaves gaps, but never between a request and its reply.
            const bool unanswered = follows || (is_request && result_.sample != 1);
            give_up(*request, unanswered ? Unmatched::no_reply : Unmatched::lost_events);
        }
        request = is_request ? std::optional(message) : std::nullopt;
    }

    void settle_until(Nanos time)
    {
        for (; !client_turns_.empty(); client_turns_.pop_front()) {
            if (client_turns_.front().due > time && client_turns_.size() <= most_waiting)
                break;
            settle(client_turns_.front());
        }
    }

    void settle(const ClientTurn& client)
    {
        const Message& request = client.turn.request;
        const auto [server, ambiguous] =
            server_turns_.take(key_of(client.conversation, client.turn));
        if (ambiguous)
            give_up(request, Unmatched::identical);
        else if (!server)
            give_up(request, server_was_recording(client) ? Unmatched::not_seen_by_server
                                                          : Unmatched::server_not_recording);
        else if (server->request.burst != 0)
            give_up(request, Unmatched::overlapping);
        else if (request.fingerprint.is_sampled(result_.sample))
            measure(client, *server);
    }

    [[nodiscard]] bool server_was_recording(const ClientTurn& client) const
    {
        const Conversation& conversation = conversations_[client.conversation];
        const size_t server = conversation.ends[1 - conversation.client.value_or(0)].recording;
        const Nanos shift = alignments_[client.recording].shift - alignments_[server].shift;
        const Session& session = recordings_[server].session();
        return client.turn.request.call + shift >= session.started &&
               client.turn.reply.call + shift <= session.ended;
    }

    void measure(const ClientTurn& at_client, const Turn& server)
    {
        const Turn& client = at_client.turn;
        if (!client.request.nic || !client.reply.nic || !server.request.nic || !server.reply.nic) {
            give_up(client.request, Unmatched::no_doorbell);
            return;
        }
        const NicStamp& request_out = *client.request.nic;
        const NicStamp& request_in = *server.request.nic;
        const NicStamp& reply_out = *server.reply.nic;
        const NicStamp& reply_in = *client.reply.nic;

        // In the order of `legs`. Each difference is between two readings of one clock.
        const LegTimes times{
            request_out.time - client.request.call,
            (reply_in.time - request_out.time) - (reply_out.time - request_in.time),
            server.request.call - request_in.time - server.request.wait,
            server.request.wait,
            server.reply.call - server.request.call,
            reply_out.time - server.reply.call,
            client.reply.call - reply_in.time - client.reply.wait,
            client.reply.wait,
        };
        if (std::ranges::min(times) < 0) {
            give_up(client.request, Unmatched::inconsistent);
            return;
        }

        conversations_[at_client.conversation].exchanges++;
        emit_({.conversation = at_client.conversation,
               .began = client.request.call +
                        recordings_[at_client.recording].session().wall_clock_offset,
               .total = client.reply.call - client.request.call,
               .times = times,
               .doorbells = {request_out, reply_out},
               .interrupts = {request_in, reply_in},
               .request_length = client.request.fingerprint.length,
               .reply_length = client.reply.fingerprint.length});
    }

    /// A request outside the sample was stored only because it might have been a reply.
    void give_up(const Message& request, Unmatched reason)
    {
        if (request.fingerprint.is_sampled(result_.sample))
            result_.unmatched[static_cast<size_t>(reason)]++;
    }

    const Recordings& recordings_;
    std::vector<Conversation>& conversations_;
    const std::function<void(const Exchange&)>& emit_;
    std::vector<Alignment> alignments_;
    Nanos slack_;
    std::vector<Stream> streams_;
    Rendezvous<Key<3>, Turn> server_turns_;
    std::deque<ClientTurn> client_turns_;
    JoinResult result_;
};

} // namespace

uint64_t JoinResult::unmatched_total() const
{
    return std::accumulate(unmatched.begin(), unmatched.end(), uint64_t{0});
}

JoinResult join(const Recordings& recordings, Conversations& conversations,
                const std::function<void(const Exchange&)>& emit)
{
    return Joiner(recordings, conversations, emit).run();
}

} // namespace wirelat
