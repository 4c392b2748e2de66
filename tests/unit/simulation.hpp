// SPDX-License-Identifier: MIT
// Two simulated hosts record exchanges whose stages are known, and the join must find those stages.
#pragma once

#include "tests/unit/support.hpp"
#include "trace/collect/flows.hpp"
#include "trace/join/join.hpp"
#include "trace/report/breakdown.hpp"
#include "trace/store/writer.hpp"

namespace wirelat {

struct Clock {
    std::string boot_id = "shared";
    Nanos offset = 0;
    Nanos parts_a_million = 0;

    [[nodiscard]] Nanos at(Nanos time) const
    {
        return offset + time + time * parts_a_million / 1'000'000;
    }
};

class SimulatedHost {
public:
    SimulatedHost(const std::string& path, uint16_t port, uint16_t peer_port, const Clock& clock,
                  uint32_t sample)
        : flow{.local_port = port, .remote_port = peer_port}, clock_(clock),
          writer_(path, false,
                  {.boot_id = clock.boot_id,
                   .run = port,
                   .started = clock.at(0),
                   .slow_rule = SlowRule{100 * microsecond}}),
          flows(writer_, [this](uint32_t) { return process; })
    {
        writer_.add(SampleStep{0, flows.one_in = sample});
    }

    void note(bool sent, uint32_t digest, Nanos call, const Stages& times,
              const NicStamp& nic = {.quality = WL_EXACT})
    {
        wl_message seen{.flow = flow, .key = digest, .length = size};
        uint16_t flags = serves ? WL_FLAG_SERVES : 0;
        if (!flows.take_turn(seen, flags, call, sent))
            return;
        Message message = flows.begin_message(seen, flags, clock_.at(call), sent);
        message.flow = flows.id_of(seen, flags, 0);
        message.nic = nic;
        message.stages = times;
        writer_.add(message);
        last_ = message;
    }

    /// Says why the message that was noted last was slow.
    void explain(SlowMessage slow)
    {
        slow.flow = last_.flow;
        slow.sent = last_.is(Message::sent);
        slow.call = last_.call;
        slow.stages = last_.stages;
        writer_.add(slow);
    }

    void finish(Nanos time) { writer_.finish(clock_.at(time), accounts); }

    wl_flow flow;
    bool serves = false;
    uint32_t size = 0; ///< of the messages from now on
    std::string process = "name";
    Accounts accounts;

private:
    Clock clock_;
    RecordingWriter writer_;
    Message last_;

public:
    Flows flows;
};

struct Network : JoinSink {
    explicit Network(const Clock& server_clock = {}, uint32_t client_sample = 1,
                     uint32_t server_sample = 1)
        : client(folder.file("a"), 2000, 60000, {}, client_sample),
          server(folder.file("b"), 60000, 2000, server_clock, server_sample)
    {
        server.serves = true;
        client.flow.local = server.flow.remote = parse_address("198.18.0.1");
        client.flow.remote = server.flow.local = parse_address("198.18.0.2");
    }

    /// Sends one message with random stages. Unless it is lost, returns where its time went.
    std::vector<Nanos> carry(SimulatedHost& from, SimulatedHost* to, uint32_t digest)
    {
        Stages sending{};
        Stages receiving{};
        const auto roll = [&] { return dice.between<Nanos>(100, 5'000); };
        std::generate_n(sending.begin(), send_stage::count, roll);
        std::ranges::generate(receiving, roll);
        const Nanos fabric = (&from == &client ? 10 : 1) * roll();

        from.note(true, digest, time, sending);
        std::vector<Nanos> parts(sending.begin(), sending.begin() + send_stage::count);
        parts.push_back(true_fabric[digest] = fabric);
        parts.insert(parts.end(), receiving.begin(), receiving.end());
        time += std::reduce(parts.begin(), parts.end());
        if (to != nullptr)
            to->note(false, digest, time, receiving);
        return parts;
    }

    enum class Fault : uint8_t { none, request_lost, reply_lost };

    void exchange(uint32_t request, uint32_t reply, Fault fault = Fault::none)
    {
        const Nanos began = time += dice.between<Nanos>(1, 5 * millisecond);
        std::vector<Nanos> parts =
            carry(client, fault == Fault::request_lost ? nullptr : &server, request);
        if (fault == Fault::request_lost)
            return;
        time += parts.emplace_back(dice.between<Nanos>(100, 5'000));
        std::vector<Nanos> back =
            carry(server, fault == Fault::reply_lost ? nullptr : &client, reply);

        parts[send_stage::count] += back[send_stage::count];
        back.erase(back.begin() + send_stage::count);
        parts.insert(parts.end(), back.begin(), back.end());
        if (fault == Fault::none)
            truth[began] = parts;
    }

    /// A step whose times do not matter.
    void step(SimulatedHost& host, bool sent, uint32_t digest)
    {
        host.note(sent, digest, time += 1000, {});
    }

    void join_and_check()
    {
        client.finish(time);
        server.finish(time);
        Recordings recordings;
        recordings.emplace_back(folder.file("b"));
        recordings.emplace_back(folder.file("a"));
        Landmarks landmarks(recordings);
        Conversations conversations(recordings, landmarks);
        Clocks clocks(recordings, conversations, landmarks);
        JoinContext context{recordings, conversations.all, clocks, *this};
        joining = &context;
        join(context, conversations);
        joining = nullptr;
        comparisons = clocks.comparisons();
    }

    // Drift stretches what the server measures by a few nanoseconds.
    static constexpr Nanos tolerance = 10;

    void add(const Exchange& exchange) override
    {
        found.round_trips.add(exchange, Trip(exchange, *joining));
        REQUIRE(exchange.times.total() ==
                exchange.client->reply.call - exchange.client->request.call);
        REQUIRE(truth.contains(exchange.began));
        for (size_t stage = 0; stage < stages.size(); stage++)
            REQUIRE(std::abs(exchange.times.in_stage[stage] - truth[exchange.began][stage]) <=
                    tolerance);
    }

    void add(const Transit& transit) override
    {
        found.one_way[transit.from_client ? 0 : 1].add(transit);
        if (const auto known = true_fabric.find(transit.sent->key);
            transit.fabric && known != true_fabric.end() && digests_differ)
            REQUIRE(std::abs(transit.fabric->value - known->second) <=
                    transit.fabric->error + tolerance);
    }

    void unmatched_request(View, Unmatched reason) override { unmatched_requests[reason]++; }
    void unmatched_message(Unmatched reason) override { unmatched_messages[reason]++; }

    using Reasons = std::map<Unmatched, uint64_t>;

    ScratchFolder folder;
    Dice dice;
    SimulatedHost client;
    SimulatedHost server;
    Nanos time = 0;
    bool digests_differ = true;
    std::map<Nanos, std::vector<Nanos>> truth;
    std::map<uint32_t, Nanos> true_fabric;
    const JoinContext* joining = nullptr;
    Breakdown found;
    Reasons unmatched_requests;
    Reasons unmatched_messages;
    std::vector<ClockComparison> comparisons;
};

} // namespace wirelat
