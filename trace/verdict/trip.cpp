// SPDX-License-Identifier: MIT
#include "trace/verdict/trip.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wirelat {
namespace {

Passage passage_of(const Message& message, size_t recording)
{
    const NicStamp nic = message.nic.value_or(NicStamp{});
    return {message.call,      static_cast<uint32_t>(recording), nic.quality, nic.cpu, nic.queue,
            message.reader_cpu};
}

Passage first_passage(const Trip& trip)
{
    for (const std::optional<Passage>& passage : trip.passages)
        if (passage)
            return *passage;
    return {};
}

Nanos first_stamp(const Trip& trip, const Clocks& clocks)
{
    const Passage first = first_passage(trip);
    return first.call + clocks.shift(first.recording);
}

std::string_view host_of(size_t stage)
{
    const std::string_view prefix = stages[stage].host;
    return prefix.substr(0, prefix.size() - 1);
}

} // namespace

Trip::Trip(const Exchange& exchange, const JoinContext& context)
    : conversation(exchange.conversation), total(exchange.times.total()), weight(exchange.weight),
      request_bytes(exchange.request_bytes), reply_bytes(exchange.reply_bytes),
      has_fabric(exchange.client != nullptr), times(exchange.times)
{
    const Conversation& whole = context.conversations[conversation];
    const size_t client_end = whole.client.value_or(0);
    if (exchange.client != nullptr) {
        const size_t recording = whole.ends[client_end].recordings.front();
        passages[0] = passage_of(exchange.client->request, recording);
        passages[3] = passage_of(exchange.client->reply, recording);
    }
    if (exchange.server != nullptr) {
        const size_t recording = whole.ends[1 - client_end].recordings.front();
        passages[1] = passage_of(exchange.server->request, recording);
        passages[2] = passage_of(exchange.server->reply, recording);
    }
    began = first_stamp(*this, context.clocks);
}

Trip::Trip(const Transit& transit, const JoinContext& context)
    : conversation(transit.conversation), weight(transit.weight),
      has_fabric(transit.fabric.has_value())
{
    const auto take = [&](const Message* message, size_t recording, size_t step) {
        if (message == nullptr)
            return;
        passages[step] = passage_of(*message, recording);
        std::copy_n(message->stages.begin(), steps[step].stage_count(),
                    &times.in_stage[steps[step].first_stage]);
        (transit.from_client ? request_bytes : reply_bytes) = message->size;
    };
    // The sender comes last, since only it knows the size of a whole TCP send.
    take(transit.received, transit.receiver, transit.from_client ? 1 : 3);
    take(transit.sent, transit.sender, transit.from_client ? 0 : 2);
    times.in_stage[fabric_stage] = transit.fabric.value_or(Offset{}).value;
    total = times.total();
    began = first_stamp(*this, context.clocks);
}

Nanos Trip::unix_time(const Recordings& recordings) const
{
    const Passage first = first_passage(*this);
    return first.call + recordings[first.recording].session().wall_clock_offset;
}

const char* segment_label(Segment segment, View view)
{
    const bool has_peer = segment == Segment::fabric && view == View::client;
    return has_peer ? "fabric and peer" : segment_names[static_cast<size_t>(segment)];
}

std::string stage_phrase(size_t stage, View view)
{
    if (stage == fabric_stage)
        return view == View::client ? "the fabric and the peer" : "the fabric";
    const bool is_socket_queue = stage != app_stage && segment_of(stage) == Segment::app;
    return fmt::format("the {}'s {}", host_of(stage),
                       is_socket_queue ? "socket queue" : stages[stage].what.meaning);
}

std::string stage_label(size_t stage, View view)
{
    if (stage == fabric_stage)
        return segment_label(Segment::fabric, view);
    return fmt::format("{}: {}", host_of(stage), stages[stage].what.meaning);
}

std::string stage_key(size_t stage)
{
    return std::string(stages[stage].host) + stages[stage].what.name;
}

} // namespace wirelat
