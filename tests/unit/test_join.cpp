// SPDX-License-Identifier: MIT
#include "tests/unit/simulation.hpp"

using namespace wirelat;
using Fault = Network::Fault;
using Reasons = Network::Reasons;

namespace {

const Clock distant{.boot_id = "other", .offset = 86'400 * second, .parts_a_million = 100};

} // namespace

TEST_CASE("every exchange is found or counted, whatever the server's clock says")
{
    const bool same_clock = GENERATE(true, false);
    Network network(same_clock ? Clock{} : distant);
    constexpr uint32_t requests = 30'000; // Over a minute, in which the clocks drift 7 ms apart.
    for (uint32_t number = 0; number < requests; number++)
        network.exchange(2 * number, 2 * number + 1,
                         network.dice.one_in(50) ? static_cast<Fault>(network.dice.between(1, 2))
                                                 : Fault::none);
    network.join_and_check();

    const RoundTrips& found = network.found.round_trips;
    const uint64_t lost = requests - network.truth.size();
    CHECK(found.count == network.truth.size());
    CHECK(network.unmatched_requests == Reasons{{Unmatched::no_reply, lost}});
    CHECK(network.unmatched_messages == Reasons{{Unmatched::not_seen_by_peer, lost}});

    const Nanos median = found.total.quantile(0.5);
    CHECK(std::abs(found.around(explained_percentiles[0]).total() - median) < median / 100);

    // Each one-way time was within its bound, and the bound is no wider than the fastest trips.
    CHECK(network.found.one_way[0].fabric.count() == network.found.one_way[0].count);
    CHECK(network.found.one_way[0].error.quantile(0.99) <= (same_clock ? 0 : 1500));
    REQUIRE(network.comparisons.size() == (same_clock ? 0 : 1));
    for (const ClockComparison& comparison : network.comparisons)
        CHECK(std::abs(comparison.drift_ppm.value_or(0)) == Approx(100).margin(0.1));
}

TEST_CASE("with messages one way only, no fabric time is made up")
{
    Network network(distant);
    for (uint32_t number = 0; number < 100; number++)
        network.carry(network.client, &network.server, number);
    network.join_and_check();
    CHECK(network.found.one_way[0].count == 100);
    CHECK(network.found.one_way[0].fabric.count() == 0);
}

TEST_CASE("hosts with different samples share the sparser one")
{
    Network network(distant, 4, 16);
    for (uint32_t number = 0; number < 1600; number++)
        network.exchange(number, 1'000'001 + 2 * number);
    network.join_and_check();
    CHECK(network.found.round_trips.count == 100);
    CHECK(network.found.round_trips.total.count() == 1600);
    CHECK(network.unmatched_requests.empty());
    CHECK(network.unmatched_messages.empty());
}

TEST_CASE("flows are paired through NAT by what they carry")
{
    Network network(distant);
    network.server.flow.remote_port = 31'000;
    for (uint32_t number = 0; number < 10; number++)
        network.exchange(2 * number, 2 * number + 1);
    network.join_and_check();
    CHECK(network.found.round_trips.count == 10);
}

TEST_CASE("identical exchanges are matched only while their order is certain")
{
    const bool same_clock = GENERATE(true, false);
    Network network(same_clock ? Clock{} : distant);
    network.digests_differ = false;
    network.exchange(7, 8);
    for (int number = 0; number < 300; number++)
        network.exchange(1, 2, number == 100 ? Fault::reply_lost : Fault::none);
    network.join_and_check();

    const uint64_t identical = network.unmatched_requests[Unmatched::identical];
    CHECK(identical >= 199);
    CHECK(network.found.round_trips.count + identical == 300);
    CHECK((!same_clock || identical == 199));
}

TEST_CASE_METHOD(Network, "the client is known when recording starts with a reply")
{
    carry(server, &client, 99);
    exchange(1, 2);
    exchange(3, 4);
    join_and_check();
    CHECK(found.round_trips.count == 2);
}

TEST_CASE_METHOD(Network, "where both ends chose their ports, the first to speak is the client")
{
    client.serves = true;
    exchange(1, 2);
    exchange(3, 4);
    join_and_check();
    CHECK(found.round_trips.count == 2);
}

TEST_CASE_METHOD(Network, "a negative fabric narrows bounded interrupts, and refutes exact ones")
{
    const bool bounded = GENERATE(true, false);
    const NicStamp interrupt =
        bounded ? NicStamp{.quality = WL_BOUNDED, .late = 2500} : NicStamp{.quality = WL_EXACT};
    client.note(true, 1, 1000, {});
    server.note(false, 1, 3000, {2500}, interrupt);
    server.note(true, 2, 4000, {});
    client.note(false, 2, time = 6000, {2500}, interrupt);
    truth[1000] = {0, 0, 0, 0, 0, 2000, 0, 0, 0, 0, 1000, 0, 0, 0, 0, 2000, 0, 0, 0, 0};
    join_and_check();
    CHECK(found.round_trips.count == (bounded ? 1 : 0));
    CHECK(unmatched_requests[Unmatched::inconsistent] == (bounded ? 0 : 1));
}

TEST_CASE_METHOD(Network, "after pipelining, a flow must be regular a while to be trusted")
{
    for (const uint32_t request : {1, 2})
        step(client, true, request);
    for (const uint32_t request : {1, 2})
        step(server, false, request);
    for (const uint32_t reply : {11, 12})
        step(server, true, reply);
    for (const uint32_t reply : {11, 12})
        step(client, false, reply);
    for (uint32_t number = 0; number < 10; number++)
        exchange(100 + number, 200 + number);
    join_and_check();

    CHECK(found.round_trips.count == 2);
    CHECK(unmatched_requests == Reasons{{Unmatched::no_reply, 1}, {Unmatched::overlapping, 9}});
    CHECK(found.messages() == 24);
}

TEST_CASE_METHOD(Network, "a request is not paired with a reply from beyond lost events")
{
    carry(client, &server, 1);
    client.flows.note_loss();
    server.flows.note_loss();
    carry(server, &client, 15);
    exchange(6, 16);
    join_and_check();
    CHECK(found.round_trips.count == 1);
}
