// SPDX-License-Identifier: MIT
// Two simulated hosts record exchanges whose legs are known, and the join must find those legs.
#include "tests/unit/support.hpp"
#include "trace/collect/flows.hpp"
#include "trace/report/findings.hpp"
#include "trace/store/writer.hpp"

using namespace wirelat;

namespace {

struct Clock {
    std::string boot_id = "shared";
    Nanos offset = 0;
    Nanos parts_a_million = 0;

    [[nodiscard]] Nanos at(Nanos time) const
    {
        return offset + time + time * parts_a_million / 1'000'000;
    }
};

class Host {
public:
    Host(const std::string& path, bool is_server, const Clock& clock, uint32_t sample)
        : clock_(clock), is_server_(is_server),
          writer_(path, false,
                  {.boot_id = clock.boot_id, .sample = sample, .started = clock.at(0)}),
          flows_(writer_, sample, [](uint32_t) { return "name"; })
    {
    }

    void note(wl_event_kind kind, uint32_t digest, Nanos call, Nanos nic, Nanos wait = 0)
    {
        const wl_event event{.time = static_cast<uint64_t>(clock_.at(call)),
                             .kind = static_cast<uint8_t>(kind),
                             .flags = static_cast<uint16_t>(chose_port ? WL_FLAG_CHOSE_PORT : 0)};
        const wl_message datagram{
            .local_port = port(is_server_), .remote_port = port(!is_server_), .digest = digest};
        if (auto message = flows_.place(event, datagram)) {
            message->nic = {.time = clock_.at(nic), .quality = WL_EXACT};
            message->wait = wait;
            writer_.add(*message);
        }
    }

    void lose_events() { flows_.note_loss(); }
    void finish(Nanos time) { writer_.finish(clock_.at(time), {}); }

    bool chose_port = false;

private:
    static uint16_t port(bool of_server) { return of_server ? 60000 : 2000; }

    Clock clock_;
    bool is_server_;
    RecordingWriter writer_;
    Flows flows_;
};

struct Network {
    explicit Network(const Clock& server_clock = {}, uint32_t sample = 1)
        : client(folder.file("a"), false, {}, sample),
          server(folder.file("b"), true, server_clock, sample)
    {
        server.chose_port = true;
    }

    enum class Fault : uint8_t { none, request_lost, reply_lost };

    /// Plays one exchange with random legs, and keeps them if it completes.
    void exchange(uint32_t request, uint32_t reply, Fault fault = Fault::none)
    {
        LegTimes leg{};
        std::ranges::generate(leg, [&] { return dice.between<Nanos>(100, 20'000); });
        const auto after = [&](Nanos delay) { return time += delay; };
        const Nanos way_out = dice.between<Nanos>(0, leg[1]);

        const Nanos began = after(dice.between<Nanos>(1, 5 * millisecond));
        client.note(WL_EVENT_SEND, request, began, after(leg[0]));
        if (fault == Fault::request_lost)
            return;
        const Nanos request_in = after(way_out);
        server.note(WL_EVENT_RECEIVE, request, after(leg[2] + leg[3]), request_in, leg[3]);
        const Nanos replied = after(leg[4]);
        server.note(WL_EVENT_SEND, reply, replied, after(leg[5]));
        if (fault == Fault::reply_lost)
            return;
        const Nanos reply_in = after(leg[1] - way_out);
        client.note(WL_EVENT_RECEIVE, reply, after(leg[6] + leg[7]), reply_in, leg[7]);
        truth[began] = leg;
    }

    /// A step whose times do not matter.
    void step(Host& host, wl_event_kind kind, uint32_t digest)
    {
        time += 1000;
        host.note(kind, digest, time, time);
    }

    /// Joins, and checks that whatever is found is true within `tolerance`.
    void join_and_check(Nanos tolerance = 0)
    {
        client.finish(time);
        server.finish(time);
        Recordings recordings;
        recordings.emplace_back(folder.file("b"));
        recordings.emplace_back(folder.file("a"));
        Conversations conversations(recordings);
        result = join(recordings, conversations, [&](const Exchange& exchange) {
            breakdown.add(exchange);
            REQUIRE(exchange.time_in(Segment::app) + exchange.time_in(Segment::kernel) +
                        exchange.time_in(Segment::fabric) ==
                    exchange.total);
            REQUIRE(truth.contains(exchange.began));
            for (size_t leg = 0; leg < legs.size(); leg++)
                REQUIRE(std::abs(exchange.times[leg] - truth[exchange.began][leg]) <= tolerance);
        });
    }

    [[nodiscard]] uint64_t found() const { return breakdown.total.count(); }
    [[nodiscard]] uint64_t unmatched(Unmatched reason) const
    {
        return result.unmatched[static_cast<size_t>(reason)];
    }

    ScratchFolder folder;
    Dice dice;
    Host client;
    Host server;
    Nanos time = 0;
    std::map<Nanos, LegTimes> truth;
    JoinResult result;
    Breakdown breakdown;
};

const Clock distant{.boot_id = "other", .offset = 86'400 * second, .parts_a_million = 100};

} // namespace

TEST_CASE("every exchange is found or counted, whatever the server's clock says")
{
    const bool same_clock = GENERATE(true, false);
    Network network(same_clock ? Clock{} : distant);
    constexpr uint32_t requests = 30'000; // Over a minute, in which the clocks drift 7 ms apart.
    for (uint32_t number = 0; number < requests; number++)
        network.exchange(2 * number, 2 * number + 1,
                         network.dice.one_in(50)
                             ? static_cast<Network::Fault>(network.dice.between(1, 2))
                             : Network::Fault::none);
    network.join_and_check(same_clock ? 0 : 10);

    CHECK(network.found() == network.truth.size());
    CHECK(network.unmatched(Unmatched::no_reply) == requests - network.found());
    CHECK(network.result.unmatched_total() == requests - network.found());

    const Nanos median = network.breakdown.total.quantile(0.5);
    CHECK(std::abs(network.breakdown.around(explained_percentiles[0]).total() - median) <
          median / 100);
}

TEST_CASE("both hosts sample the same exchanges")
{
    Network network(distant, 8);
    uint64_t sampled = 0;
    for (uint32_t number = 0; number < 4000; number++) {
        network.exchange(2 * number, 2 * number + 1);
        sampled += Fingerprint{2 * number}.is_sampled(8) ? 1 : 0;
    }
    network.join_and_check(10);
    CHECK(sampled == Approx(500).epsilon(0.2));
    CHECK(network.found() == sampled);
    CHECK(network.result.unmatched_total() == 0);
}

TEST_CASE("identical exchanges are matched only while their order is certain")
{
    const bool same_clock = GENERATE(true, false);
    Network network(same_clock ? Clock{} : distant);
    network.exchange(7, 8);
    for (int number = 0; number < 300; number++)
        network.exchange(1, 2, number == 100 ? Network::Fault::reply_lost : Network::Fault::none);
    network.join_and_check(10);

    CHECK(network.found() + network.result.unmatched_total() == 301);
    CHECK(network.unmatched(Unmatched::identical) >= 199);
    CHECK((!same_clock || network.found() == 101));
}

TEST_CASE_METHOD(Network, "the client is known when recording starts with a reply")
{
    step(server, WL_EVENT_SEND, 99);
    step(client, WL_EVENT_RECEIVE, 99);
    exchange(1, 2);
    exchange(3, 4);
    join_and_check();
    CHECK(found() == 2);
}

TEST_CASE_METHOD(Network, "where both ends chose their ports, the first to speak is the client")
{
    client.chose_port = true;
    exchange(1, 2);
    exchange(3, 4);
    join_and_check();
    CHECK(found() == 2);
}

TEST_CASE_METHOD(Network, "pipelined requests are not paired with each other's replies")
{
    for (const uint32_t request : {1, 2})
        step(client, WL_EVENT_SEND, request);
    for (const uint32_t request : {1, 2})
        step(server, WL_EVENT_RECEIVE, request);
    for (const uint32_t reply : {11, 12})
        step(server, WL_EVENT_SEND, reply);
    for (const uint32_t reply : {11, 12})
        step(client, WL_EVENT_RECEIVE, reply);
    exchange(3, 13);
    join_and_check();

    CHECK(found() == 1);
    CHECK(unmatched(Unmatched::overlapping) == 1);
    CHECK(result.unmatched_total() == 2);
}

TEST_CASE_METHOD(Network, "a request is not paired with a reply from beyond lost events")
{
    step(client, WL_EVENT_SEND, 1);
    step(server, WL_EVENT_RECEIVE, 1);
    client.lose_events();
    server.lose_events();
    step(server, WL_EVENT_SEND, 15);
    step(client, WL_EVENT_RECEIVE, 15);
    exchange(6, 16);
    join_and_check();

    CHECK(found() == 1);
    CHECK(unmatched(Unmatched::lost_events) == 1);
}
