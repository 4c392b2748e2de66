// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "trace/collect/assembler.hpp"

using namespace wirelat;

namespace {

/// One host's events, written out by hand.
struct Host : RecordingSink {
    void add(const Flow& flow) override { flows.push_back(flow); }
    void add(const Message& message) override { messages.push_back(message); }
    void forget_flow(uint64_t id) override { forgotten.push_back(id); }

    void udp(wl_event_kind kind, uint32_t digest, wl_event event)
    {
        event.kind = kind;
        event.message = {.flow = {.local_port = 1, .remote_port = 2}, .key = digest, .length = 20};
        assembler.feed(event);
    }

    void tcp(wl_event_kind kind, uint32_t seq, uint32_t length, wl_event event)
    {
        event.kind = kind;
        event.message = {
            .flow = {.local_port = 1, .remote_port = 2}, .key = seq, .length = length, .is_tcp = 1};
        assembler.feed(event);
    }

    void transmit(uint32_t seq, uint32_t length, uint64_t time)
    {
        tcp(WL_EVENT_QUEUED, seq, length, {.time = time});
        tcp(WL_EVENT_POSTED, seq, length, {.time = time + 1, .ring = 7});
        udp(WL_EVENT_DOORBELL, 0, {.time = time + 3, .ring = 7, .quality = WL_EXACT});
    }

    [[nodiscard]] NicStamp nic(size_t index) const
    {
        return messages.at(index).nic.value_or(NicStamp{.early = -1});
    }

    Counters finish()
    {
        Counters counters;
        assembler.expire(never);
        assembler.count_into(counters);
        std::erase_if(counters, [](const auto& counter) { return counter.second == 0; });
        return counters;
    }

    std::vector<Flow> flows;
    std::vector<Message> messages;
    std::vector<uint64_t> forgotten;
    Assembler assembler{*this, true, [](uint32_t) { return "name"; }};
};

} // namespace

TEST_CASE_METHOD(Host, "one exact doorbell stamps its own ring's batch")
{
    for (uint32_t digest = 1; digest <= 3; digest++) {
        udp(WL_EVENT_QUEUED, digest, {.time = 105, .entered = 100});
        udp(WL_EVENT_POSTED, digest, {.time = 120, .ring = digest == 3 ? 8U : 7U});
    }
    udp(WL_EVENT_DOORBELL, 0, {.time = 150, .ring = 7, .quality = WL_EXACT});
    finish();

    REQUIRE(messages.size() == 3);
    CHECK(messages[0].stages == Stages{5, 0, 15, 30});
    CHECK(messages[1].nic_time() == 150);
    CHECK(nic(1).quality == WL_EXACT);
    CHECK_FALSE(messages[2].nic);
}

TEST_CASE_METHOD(Host, "a generic doorbell is bounded by the driver's call")
{
    udp(WL_EVENT_QUEUED, 1, {.time = 105, .entered = 100});
    udp(WL_EVENT_POSTED, 1, {.time = 500, .ring = 7});
    udp(WL_EVENT_DOORBELL, 0, {.time = 530, .ring = 7, .quality = WL_BOUNDED});
    CHECK(std::tuple(messages.at(0).nic_time(), nic(0).quality, nic(0).late) ==
          std::tuple(500, WL_BOUNDED, 30));
}

TEST_CASE_METHOD(Host, "no doorbell is trusted after a refusal or across lost events")
{
    for (const wl_event& doorbell : {wl_event{.lost = 1}, wl_event{.flags = WL_FLAG_REFUSED}}) {
        udp(WL_EVENT_QUEUED, 1, {.time = 105, .entered = 100});
        udp(WL_EVENT_POSTED, 1, {.time = 110});
        udp(WL_EVENT_DOORBELL, 0, doorbell);
        CHECK_FALSE(messages.back().nic);
    }
}

TEST_CASE_METHOD(Host, "an AF_XDP send gets the closest stamp there is")
{
    const uint16_t copy_mode = WL_FLAG_AF_XDP | WL_FLAG_COPY_MODE;
    udp(WL_EVENT_SEND, 1, {.time = 100, .until = 200, .socket = 5, .flags = copy_mode});
    udp(WL_EVENT_KICK, 0, {.time = 120, .socket = 6});
    udp(WL_EVENT_KICK, 0, {.time = 140, .socket = 5});
    udp(WL_EVENT_SEND, 2, {.time = 300, .until = 400, .socket = 5, .flags = copy_mode});
    udp(WL_EVENT_SEND, 3, {.time = 500, .until = 600, .socket = 5, .flags = WL_FLAG_AF_XDP});

    CHECK(std::tuple(messages.at(0).nic_time(), nic(0).early, nic(0).late) ==
          std::tuple(140, 40, 0));
    CHECK(std::tuple(messages.at(1).nic_time(), nic(1).early, nic(1).late) ==
          std::tuple(300, 0, 100));
    CHECK(nic(2).quality == WL_ABSENT);
    CHECK(messages.at(2).is(Message::burst));
}

TEST_CASE_METHOD(Host, "a long TCP send is followed at both ends, across the wrap")
{
    constexpr uint32_t seq = UINT32_MAX - 999;
    tcp(WL_EVENT_SEND, seq, 3000, {.time = 100, .until = 200, .flags = WL_FLAG_FOLLOWS});
    transmit(seq, 1500, 150);
    transmit(seq, 1500, 500); // a retransmission
    transmit(seq + 1500, 1500, 900);

    REQUIRE(messages.size() == 2);
    CHECK(messages[0].is(Message::head_only));
    CHECK(messages[0].stages == Stages{50, 0, 1, 2});
    CHECK(messages[1].end() == 2000);
    CHECK(messages[1].stages == Stages{100, 700, 1, 2});
    CHECK(finish().empty());
}

TEST_CASE_METHOD(Host, "each part of a read keeps its own segment's arrival")
{
    constexpr uint32_t seq = UINT32_MAX - 149;
    tcp(WL_EVENT_ARRIVAL, seq, 100, {.time = 100});
    tcp(WL_EVENT_ARRIVAL, seq + 100, 100, {.time = 200});
    tcp(WL_EVENT_RECEIVE, seq, 170, {.time = 1000});
    tcp(WL_EVENT_RECEIVE, seq + 170, 30, {.time = 2000});

    std::vector<std::tuple<uint32_t, Nanos, Nanos>> parts;
    std::ranges::transform(messages, std::back_inserter(parts), [](const Message& message) {
        return std::tuple(message.length, message.nic_time(), message.call);
    });
    CHECK(parts == decltype(parts){{100, 100, 1000}, {70, 200, 1000}, {30, 200, 2000}});
    CHECK(finish().empty());
}

TEST_CASE_METHOD(Host, "what a stream has moved past is not there a lap later")
{
    tcp(WL_EVENT_ARRIVAL, 1000, 500, {.time = 100});
    tcp(WL_EVENT_SEND, 1000, 100, {.time = 100});
    tcp(WL_EVENT_RECEIVE, 900'000, 100, {.time = 200});
    transmit(900'000, 100, 200);

    tcp(WL_EVENT_RECEIVE, 1100, 100, {.time = 3 * second});
    transmit(1000, 100, 3 * second);
    CHECK(messages.empty());
    CHECK(finish() == Counters{{"no_arrival", 2}, {"never_read", 1}, {"never_queued", 1}});
}

TEST_CASE_METHOD(Host, "a datagram is not taken from another socket")
{
    udp(WL_EVENT_ARRIVAL, 1, {.time = 100});
    assembler.feed(
        {.time = 200, .message = {.flow = {.local_port = 9}, .key = 1}, .kind = WL_EVENT_RECEIVE});
    CHECK(messages.empty());

    // In a container, NAT may have changed the port.
    assembler.feed({.time = 300,
                    .message = {.flow = {.local_port = 9, .netns = 5}, .key = 1},
                    .kind = WL_EVENT_RECEIVE});
    CHECK(messages.size() == 1);
}

TEST_CASE_METHOD(Host, "bytes behind a hole arrive when it is filled")
{
    tcp(WL_EVENT_ARRIVAL, 1100, 100, {.time = 100, .quality = WL_EXACT});
    udp(WL_EVENT_POLL_END, 0, {.time = 110});
    tcp(WL_EVENT_ARRIVAL, 1000, 100, {.time = 9000, .quality = WL_EXACT});
    tcp(WL_EVENT_HOLE_FILLED, 1000, 0, {.time = 9010});
    tcp(WL_EVENT_RECEIVE, 1000, 200, {.time = 9100});

    CHECK(std::tuple(messages.at(0).nic_time(), nic(0).quality) == std::tuple(9000, WL_EXACT));
    CHECK(std::tuple(messages.at(1).nic_time(), nic(1).quality) == std::tuple(9010, WL_ABSENT));
}

TEST_CASE_METHOD(Host, "a receive is split by what its reader was doing")
{
    const auto stages_of = [&](wl_event receive) {
        udp(WL_EVENT_ARRIVAL, 1, {.time = 1000, .since = 900, .quality = WL_EXACT});
        udp(WL_EVENT_POLL_END, 0, {.time = 1100});
        receive.time = 5000;
        receive.flags = WL_FLAG_DRAINED;
        udp(WL_EVENT_RECEIVE, 1, receive);
        return messages.back().stages;
    };
    // Blocked in the call, and slow to get a CPU.
    CHECK(stages_of({.since = 1050, .running = 4000, .entered = 500}) ==
          Stages{100, 50, 0, 2950, 1000});
    // Woken in epoll.
    CHECK(stages_of({.since = 1050, .until = 4000, .running = 3900, .entered = 4100}) ==
          Stages{100, 50, 100, 2950, 900});
    // Busy all along.
    CHECK(stages_of({.since = 100, .until = 300, .running = 200, .entered = 4100}) ==
          Stages{100, 100, 3000, 0, 900});
    // Asleep in the call, waiting for more.
    CHECK(stages_of({.since = 3900, .running = 4000, .entered = 500}) ==
          Stages{100, 2900, 0, 100, 1000});
    // Asleep on something else.
    CHECK(stages_of({.since = 3900, .running = 4000, .entered = 4100}) ==
          Stages{100, 100, 2900, 100, 900});
    CHECK(flows.size() == 1);
}

TEST_CASE_METHOD(Host, "a packet that RPS moves is readable when its second poll ends")
{
    udp(WL_EVENT_ARRIVAL, 1, {.time = 1000});
    udp(WL_EVENT_MOVED, 1, {.time = 1050, .cpu = 1});
    udp(WL_EVENT_POLL_END, 0, {.time = 1100});
    udp(WL_EVENT_POLL_END, 0, {.time = 1800, .cpu = 1});
    udp(WL_EVENT_RECEIVE, 1, {.time = 2000, .entered = 1900});
    CHECK(messages.at(0).stages == Stages{0, 800, 100, 0, 100});
}

TEST_CASE_METHOD(Host, "identical datagrams that wait at once are counted, not guessed")
{
    udp(WL_EVENT_ARRIVAL, 1, {.time = 100}); // The kernel drops this one.
    udp(WL_EVENT_ARRIVAL, 1, {.time = 200});
    udp(WL_EVENT_RECEIVE, 1, {.time = 210});
    udp(WL_EVENT_ARRIVAL, 1, {.time = 300});
    udp(WL_EVENT_RECEIVE, 1, {.time = 310, .flags = WL_FLAG_DRAINED});
    CHECK(messages.empty());

    udp(WL_EVENT_ARRIVAL, 1, {.time = 400});
    udp(WL_EVENT_RECEIVE, 1, {.time = 410, .flags = WL_FLAG_DRAINED});
    CHECK(messages.at(0).nic_time() == 400);

    udp(WL_EVENT_RECEIVE, 2, {.time = 500});
    udp(WL_EVENT_ARRIVAL, 3, {.time = 600});
    tcp(WL_EVENT_SEND, 1, 1, {.time = 700});
    CHECK(finish() ==
          Counters{{"identical", 2}, {"no_arrival", 1}, {"never_read", 2}, {"never_queued", 1}});
}

TEST_CASE("a rendezvous holds no more than its capacity")
{
    std::vector<int> discarded;
    Rendezvous<Key<1>, int> rendezvous(second, 2,
                                       [&](int value, bool) { discarded.push_back(value); });
    for (const int value : {1, 2, 3})
        rendezvous.offer({static_cast<uint64_t>(value)}, 0, value);
    CHECK(discarded == std::vector{1});
    CHECK_FALSE(rendezvous.take({1}).value);
    CHECK(rendezvous.take({3}).value == 3);
}

TEST_CASE_METHOD(Host, "a silent flow is forgotten, so that the next user of its ports is named")
{
    const auto send_and_wait = [&](uint32_t pid, Nanos from, Nanos until) {
        const auto time = static_cast<uint64_t>(from);
        udp(WL_EVENT_QUEUED, 1, {.time = time, .entered = time, .pid = pid});
        for (; from <= until; from += second)
            assembler.expire(from);
    };
    for (Nanos time = 0; time < 200 * second; time += 25 * second)
        send_and_wait(10, time, time + 24 * second);
    CHECK(flows.size() == 1);
    CHECK(forgotten.empty());

    send_and_wait(10, 200 * second, 261 * second);
    CHECK(forgotten == std::vector{flows.at(0).id});
    CHECK(messages.size() == 9);

    send_and_wait(20, 262 * second, 262 * second);
    CHECK(flows.at(1).pid == 20);
}
