// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "trace/collect/assembler.hpp"

using namespace wirelat;

namespace {

/// One host's events, written out by hand.
struct Host : RecordingSink {
    void add(const Flow& flow) override { flows.push_back(flow); }
    void add(const Message& message) override { messages.push_back(message); }

    void feed(wl_event_kind kind, uint32_t digest, wl_event event)
    {
        event.kind = kind;
        event.message = {.local_port = 1, .remote_port = 2, .length = 20, .digest = digest};
        assembler.feed(event);
    }

    [[nodiscard]] NicStamp nic(size_t index) const
    {
        return messages.at(index).nic.value_or(NicStamp{.time = -1});
    }

    std::vector<Flow> flows;
    std::vector<Message> messages;
    Assembler assembler{*this, 1, true, [](uint32_t) { return "name"; }};
};

} // namespace

TEST_CASE_METHOD(Host, "one exact doorbell stamps its own ring's batch")
{
    for (uint32_t digest = 1; digest <= 3; digest++) {
        feed(WL_EVENT_SEND, digest, {.time = 100});
        feed(WL_EVENT_POSTED, digest, {.time = 110, .ring = digest == 3 ? 8U : 7U});
    }
    feed(WL_EVENT_DOORBELL, 0, {.time = 150, .ring = 7, .quality = WL_EXACT});
    assembler.finish();

    REQUIRE(messages.size() == 3);
    CHECK(nic(0).time == 150);
    CHECK(nic(1).time == 150);
    CHECK(nic(1).quality == WL_EXACT);
    CHECK(messages[1].burst == 1);
    CHECK_FALSE(messages[2].nic);
}

TEST_CASE_METHOD(Host, "a generic doorbell is bounded by the driver call that took the packet")
{
    feed(WL_EVENT_SEND, 1, {.time = 100});
    feed(WL_EVENT_POSTED, 1, {.time = 110, .ring = 7});
    feed(WL_EVENT_DOORBELL, 0,
         {.time = 120, .ring = 7, .quality = WL_BOUNDED, .flags = WL_FLAG_REFUSED});
    feed(WL_EVENT_POSTED, 1, {.time = 500, .ring = 7});
    feed(WL_EVENT_DOORBELL, 0, {.time = 530, .ring = 7, .quality = WL_BOUNDED});

    CHECK(nic(0).quality == WL_BOUNDED);
    CHECK(nic(0).time == 500);
    CHECK(nic(0).late == 30);
}

TEST_CASE_METHOD(Host, "no doorbell is trusted across lost events")
{
    feed(WL_EVENT_SEND, 1, {.time = 100});
    feed(WL_EVENT_POSTED, 1, {.time = 110, .ring = 7});
    assembler.note_loss();
    feed(WL_EVENT_DOORBELL, 0, {.time = 900, .ring = 7, .lost = 1, .quality = WL_EXACT});
    feed(WL_EVENT_SEND, 2, {.time = 1000});
    assembler.finish();

    CHECK_FALSE(messages.at(0).nic);
    CHECK(messages.at(1).position > messages.at(0).position + 1);
}

TEST_CASE_METHOD(Host, "an AF_XDP send gets the closest stamp there is")
{
    const uint16_t copy_mode = WL_FLAG_AF_XDP | WL_FLAG_COPY_MODE;
    feed(WL_EVENT_SEND, 1, {.time = 100, .until = 200, .socket = 5, .flags = copy_mode});
    feed(WL_EVENT_KICK, 0, {.time = 120, .socket = 6});
    feed(WL_EVENT_KICK, 0, {.time = 140, .socket = 5});
    feed(WL_EVENT_SEND, 2, {.time = 300, .until = 400, .socket = 5, .flags = copy_mode});
    feed(WL_EVENT_SEND, 3, {.time = 500, .until = 600, .socket = 5, .flags = WL_FLAG_AF_XDP});

    CHECK(std::tuple(nic(0).time, nic(0).early, nic(0).late) == std::tuple(140, 40, 0));
    CHECK(std::tuple(nic(1).time, nic(1).early, nic(1).late) == std::tuple(300, 0, 100));
    CHECK(nic(2).quality == WL_ABSENT);
}

TEST_CASE_METHOD(Host, "only the time that the reader is busy counts as a wait")
{
    const auto wait_of = [&](wl_event receive) {
        feed(WL_EVENT_ARRIVAL, 1, {.time = 1000, .since = 900, .quality = WL_EXACT});
        feed(WL_EVENT_POLL_END, 0, {.time = 1100});
        receive.time = 5000;
        feed(WL_EVENT_RECEIVE, 1, receive);
        return messages.back().wait;
    };
    CHECK(wait_of({.entered = 500}) == 0);     // blocked in the call
    CHECK(wait_of({.entered = 4100}) == 3000); // busy all along
    CHECK(wait_of({.since = 1050, .until = 4000, .entered = 4100}) ==
          100); // woken, and slow to run
    CHECK(wait_of({.since = 3900, .until = 4000, .entered = 4100}) ==
          2900); // asleep on something else
    CHECK(wait_of({.since = 100, .until = 200, .entered = 4100}) == 3000);
    CHECK(nic(0).time == 900);
    CHECK(flows.size() == 1);
}

TEST_CASE_METHOD(Host, "identical datagrams that wait at once are counted, not guessed")
{
    feed(WL_EVENT_ARRIVAL, 1, {.time = 100}); // The kernel drops this one.
    feed(WL_EVENT_ARRIVAL, 1, {.time = 200});
    feed(WL_EVENT_RECEIVE, 1, {.time = 210});
    feed(WL_EVENT_ARRIVAL, 1, {.time = 300});
    feed(WL_EVENT_RECEIVE, 1, {.time = 310, .flags = WL_FLAG_DRAINED});
    CHECK(messages.empty());

    feed(WL_EVENT_ARRIVAL, 1, {.time = 400});
    feed(WL_EVENT_RECEIVE, 1, {.time = 410});
    CHECK(nic(0).time == 400);

    feed(WL_EVENT_RECEIVE, 2, {.time = 500});
    feed(WL_EVENT_ARRIVAL, 3, {.time = 600});
    assembler.expire(60 * second);
    CHECK(assembler.counters() == Counters{{"identical", 2}, {"no_arrival", 1}, {"never_read", 1}});
}

TEST_CASE("the digest that recordings store does not change")
{
    wl_prefix prefix{};
    std::ranges::copy(std::string_view("wirelat"), reinterpret_cast<char*>(&prefix));
    CHECK(wl_digest(&prefix) == 0xe89065f0);
    CHECK(scramble(1) == 0x751a3b14ffa63159);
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
