// SPDX-License-Identifier: MIT
// Trouble is staged on simulated hosts, and the report must name it and nothing else.
#include "tests/unit/simulation.hpp"
#include "trace/pictures/pictures.hpp"
#include "trace/report/csv.hpp"

#include <fmt/format.h>

namespace wirelat {
namespace {

using Catch::Contains;

constexpr size_t client_qdisc = send_stage::qdisc;
constexpr size_t server_queue = steps[1].first_stage + receive_stage::socket_queue;
constexpr size_t server_wake_up = steps[1].first_stage + receive_stage::wake_up;
constexpr size_t client_stack = steps[3].first_stage + receive_stage::stack;

/// What happens to one exchange.
struct Fate {
    void delay(size_t stage, Nanos time) { times.in_stage[stage] += time; }

    int number;
    RoundTrip times;
    uint32_t size = 100;
    uint16_t client_port = 2000;
    wl_quality interrupt = WL_EXACT; ///< the server's
    int16_t cpu = 0;
    int16_t queue = 0;
    bool is_lost = false;
    std::array<std::optional<SlowMessage>, steps.size()> slow;
};

class Run {
public:
    explicit Run(const Clock& server_clock = {}) : network(server_clock) {}

    /// Each stage takes up to 3 µs, unless `meddle` says otherwise.
    Run& play(int count, const std::function<void(Fate&)>& meddle = nullptr)
    {
        for (int number = 0; number < count; number++) {
            Fate fate{.number = number};
            for (Nanos& time : fate.times.in_stage)
                time = network.dice.between<Nanos>(1000, 3000);
            if (meddle)
                meddle(fate);
            carry_out(fate);
        }
        return *this;
    }

    std::vector<std::string> files(bool with_server = true)
    {
        network.client.finish(network.time);
        network.server.finish(network.time);
        std::vector<std::string> paths{network.folder.file("a")};
        if (with_server)
            paths.push_back(network.folder.file("b"));
        return paths;
    }

    Findings report(bool with_server = true, const std::optional<Baseline>& baseline = {})
    {
        analysis = std::make_unique<Analysis>(files(with_server));
        return analysis->run({&album}, baseline);
    }

    Network network;
    Album album;
    std::unique_ptr<Analysis> analysis;
    size_t last_step = 3; ///< 1 for a stream

private:
    void carry_out(const Fate& fate)
    {
        Nanos& time = network.time += millisecond;
        const auto& times = fate.times.in_stage;
        network.client.flow.local_port = network.server.flow.remote_port = fate.client_port;
        for (size_t step = 0; step <= (fate.is_lost ? 0 : last_step); step++) {
            const auto& [role, sends, first] = steps[step];
            SimulatedHost& host = role == Role::client ? network.client : network.server;
            Stages own{};
            std::copy_n(&times[first], steps[step].stage_count(), own.begin());
            const Nanos in_host = std::reduce(own.begin(), own.end());

            time += sends ? 0 : times[fabric_stage] / 2 + in_host;
            host.size = step < 2 ? fate.size : 100;
            host.note(sends, static_cast<uint32_t>(2 * fate.number) + 1 + step / 2, time, own,
                      {.quality = step == 1 ? fate.interrupt : WL_EXACT,
                       .cpu = step == 1 ? fate.cpu : int16_t{0},
                       .queue = step == 1 ? fate.queue : int16_t{0}});
            if (const auto& slow = fate.slow[step])
                host.explain(*slow);
            time += sends ? in_host : times[app_stage];
        }
    }
};

std::string text_of(const Verdict& verdict)
{
    return fmt::format("{}", fmt::join(verdict.paragraphs, "\n"));
}

/// As in "cpu_held server hog tail".
std::string charges_of(const Verdict& verdict)
{
    std::string text;
    for (const auto& [blame, harm, share, delay, unused] : verdict.charges)
        text += fmt::format("{}{} {} {} {}", text.empty() ? "" : "; ", words_for(blame.fault).key,
                            blame.host ? role_names[static_cast<size_t>(*blame.host)] : "-",
                            blame.culprit.empty() ? "-" : blame.culprit,
                            harm_names[static_cast<size_t>(harm)]);
    return text;
}

std::string separators_of(const Verdict& verdict)
{
    if (!verdict.peaks)
        return "one peak";
    std::string text;
    for (const Separator& separator : verdict.peaks->separators)
        text += fmt::format("{}{}", text.empty() ? "" : "; ", separator.slower_ones);
    return text;
}

void hold_cpu(Fate& fate, Cause cause, const std::string& culprit,
              Nanos explained = 5 * millisecond)
{
    fate.delay(server_wake_up, 5 * millisecond);
    fate.slow[1] = {.cause = cause, .culprit = culprit, .explained = explained};
}

} // namespace

TEST_CASE("a quiet run has no cause, even with a few stalls")
{
    Run run;
    run.play(3000, [](Fate& fate) {
        if (fate.number % 1000 == 7)
            hold_cpu(fate, Cause::cpu_held, "cron");
        fate.delay(client_stack, 20 * microsecond);
    });
    const Verdict verdict = run.report().verdict;
    CHECK(charges_of(verdict).empty());
    CHECK(!verdict.peaks);
    CHECK(verdict.median_stage == client_stack);
    CHECK(verdict.tail_stage == server_wake_up);
    CHECK_THAT(text_of(verdict),
               Contains("No cause stands out") && Contains("Try, for the client's receive stack"));
}

TEST_CASE("a stage that can mean only one thing names its cause")
{
    const auto [stage, expected] = GENERATE(table<size_t, std::string>({
        {client_qdisc, "qdisc client -"},
        {server_queue, "slow_reader server name"},
        {app_stage, "slow_server server name"},
        {fabric_stage, "slow_hop - -"},
    }));
    const int one_in = GENERATE(1, 50);
    Run run;
    run.play(1000, [&, delayed = stage](Fate& fate) {
        fate.delay(delayed, fate.number % one_in == 0 ? 4 * millisecond : 0);
    });
    const Verdict verdict = run.report().verdict;
    REQUIRE(charges_of(verdict) == expected + (one_in == 1 ? " median" : " tail"));
    CHECK(verdict.charges[0].share == Approx(1.0 / one_in));
    CHECK(verdict.charges[0].delay == Approx(4 * millisecond).epsilon(0.02));
}

TEST_CASE("a wait for the CPU has the cause that its recorder saw, or none")
{
    const auto [cause, explained, expected] = GENERATE(table<Cause, Nanos, std::string>({
        {Cause::cpu_held, 5 * millisecond, "cpu_held server it tail"},
        {Cause::cgroup_throttle, 5 * millisecond, "cgroup_throttle server it tail"},
        {Cause::cpu_held, millisecond, ""},
        {Cause::unexplained, 0, ""},
    }));
    Run run(Clock{"other", 3600 * second, 50});
    run.play(1000, [seen = cause, time = explained](Fate& fate) {
        if (fate.number % 50 == 0)
            hold_cpu(fate, seen, "it", time);
    });
    const Findings findings = run.report();
    CHECK(charges_of(findings.verdict) == expected);
    CHECK(findings.verdict.tail_stage == server_wake_up);
    REQUIRE(findings.evidence.slow_groups.size() == 1);
    CHECK(findings.evidence.slow_groups[0].messages == 20);
}

TEST_CASE("what a recorder saw outranks what a stage suggests")
{
    Run run;
    run.play(1000, [](Fate& fate) {
        constexpr Nanos wait = 9 * millisecond;
        if (fate.number % 50 == 0) {
            fate.delay(app_stage, wait);
            fate.slow[1] = {.stalled = wait, .cause = Cause::cgroup_throttle, .explained = wait};
        } else if (fate.number % 100 == 1) {
            fate.delay(fabric_stage, wait);
            fate.slow[0] = {.lost = wait, .cause = Cause::retransmit, .explained = wait};
            // Past the end of the round trip, and so no cause of it.
            fate.slow[3] = {.stalled = 2 * wait, .cause = Cause::cpu_held, .explained = 2 * wait};
        }
    });
    CHECK(charges_of(run.report().verdict) ==
          "cgroup_throttle server - tail; packet_loss - - tail");
}

TEST_CASE("a long path does not hide the cause of a tail")
{
    Run run;
    run.play(1000, [](Fate& fate) {
        fate.delay(fabric_stage, 10 * millisecond);
        if (fate.number % 50 == 0)
            hold_cpu(fate, Cause::cpu_held, fmt::format("task {}", fate.number));
    });
    CHECK(charges_of(run.report().verdict) == "slow_hop - - median; cpu_held server - tail");
}

TEST_CASE("a median at the edge of a gap is not mixed with the far side")
{
    Run run;
    run.play(20,
             [](Fate& fate) { fate.delay(server_queue, 20 * millisecond * (fate.number % 2)); });
    const Verdict verdict = run.report().verdict;
    CHECK_THAT(verdict.paragraphs.at(0), !Contains(" ms"));
    REQUIRE(charges_of(verdict) == "slow_reader server name tail");
    CHECK(verdict.charges[0].delay == Approx(20 * millisecond).epsilon(0.01));
}

TEST_CASE("a culprit is named as far as it is guilty, and the recorder is no cause")
{
    const auto [usual, words] = GENERATE(table<std::string, std::string>({
        {"backup", "Cause: another task (mostly backup) held"},
        {"latency-breakdo", "Note: the recorder itself held the server's CPU"},
    }));
    Run run;
    run.play(600, [&name = usual](Fate& fate) {
        if (fate.number % 50 == 0)
            hold_cpu(fate, Cause::cpu_held, fate.number % 200 == 0 ? "cron" : name);
    });
    const Verdict verdict = run.report().verdict;
    CHECK_THAT(text_of(verdict), Contains(words));
    CHECK(verdict.charges.size() == (usual == "backup" ? 1 : 0));
}

TEST_CASE("a client alone cannot blame the network")
{
    Run run;
    run.play(100, [](Fate& fate) { fate.delay(app_stage, 10 * millisecond); });
    const Verdict verdict = run.report(false).verdict;
    CHECK(charges_of(verdict).empty());
    CHECK_THAT(text_of(verdict), Contains("Record the server too"));
}

TEST_CASE("datagrams that vanish are a loss, unless a recorder may have missed them")
{
    Run run;
    run.play(1000, [](Fate& fate) { fate.is_lost = fate.number % 50 == 10; });
    Accounts& accounts = run.network.server.accounts;
    const auto drop = [&](const char* reason, uint16_t port) {
        accounts.drops[{reason, "udp", "198.18.0.1", "198.18.0.2", port}] = 20;
    };
    std::string expected = "packet_loss - - loss";
    SECTION("on the way")
    {
        drop("NO_SOCKET", 53);
    }
    SECTION("by the recorder")
    {
        accounts.gaps[gap::lost_events.name] = 20;
        expected = "";
    }
    SECTION("in the firewall")
    {
        drop("NETFILTER_DROP", 60000);
        expected = "packet_loss - NETFILTER_DROP loss";
    }
    SECTION("in a full socket")
    {
        drop("SOCKET_RCVBUFF", 60000);
        expected = "slow_reader server - loss";
    }
    CHECK(charges_of(run.report().verdict) == expected);
}

TEST_CASE("two peaks are told apart only by what really differs")
{
    using Mark = std::function<void(Fate&)>;
    const auto [mark, expected] = GENERATE(table<Mark, std::string>({
        {[](Fate& fate) { fate.size = 1400 + fate.number; },
         "carry 1,400 bytes or more from the client"},
        {[](Fate& fate) { fate.interrupt = WL_ABSENT; },
         "reach the server by a poll and not an interrupt"},
        {[](Fate& fate) { fate.cpu = 2 + fate.number % 2; }, "come in on the server's CPU 2 or 3"},
        {[](Fate& fate) { fate.queue = 5; }, "come in on the server's queue 5"},
        {[](Fate& fate) { fate.client_port = 7; },
         "belong to name 198.18.0.1:7 -> name 198.18.0.2:60000 (UDP)"},
        {[](Fate& fate) { fate.size += fate.number % 2; }, ""},
    }));
    Run run;
    run.play(500, [&marker = mark](Fate& fate) {
        if (fate.number % 5 == 0) {
            fate.delay(client_stack, 60 * microsecond);
            marker(fate);
        }
    });
    const Verdict verdict = run.report().verdict;
    CHECK(separators_of(verdict) == expected);
    CHECK_THAT(text_of(verdict), Contains("80% of the round trips lie around") &&
                                     Contains("is in the client's receive stack"));
}

TEST_CASE("a change in the middle of a run is told by its time")
{
    Run run;
    run.play(200,
             [](Fate& fate) { fate.delay(app_stage, fate.number < 100 ? 0 : 50 * microsecond); });
    CHECK(separators_of(run.report().verdict) == "come after about the first 104 ms");
}

TEST_CASE("chance makes no second peak")
{
    Dice dice;
    for (int round = 0; round < 200; round++) {
        Profile profile(0);
        const auto spread = dice.between<Nanos>(1, 1'000'000);
        Trip trip;
        for (auto count = dice.between(1, 400); count != 0; count--) {
            trip.total = 1000 + dice.between<Nanos>(0, dice.between<Nanos>(0, spread));
            profile.add(trip);
        }
        REQUIRE(!find_two_peaks(profile, [](size_t) { return ""; }));
    }
}

TEST_CASE("a profile's witnesses stand for all its trips")
{
    Dice dice;
    Profile profile(0);
    Trip trip;
    for (int number = 0; number < 200'000; number++) {
        trip.began = number;
        trip.weight = number < 100'000 ? 1 : 3;
        trip.total = number % 10'000 == 0 ? second + number : dice.between<Nanos>(10'000, 100'000);
        profile.add(trip);
    }
    double late = 0;
    int rare = 0;
    for (const auto& [witness, weight] : profile.witnesses()) {
        late += witness->began >= 100'000 ? weight : 0;
        rare += witness->total >= second ? 1 : 0;
    }
    CHECK(late == Approx(300'000).epsilon(0.12));
    CHECK(rare == 20);
    CHECK(profile.witnesses().size() < 2500);
    CHECK(profile.slowest().size() == Profile::slowest_kept);
    CHECK(profile.slowest()[19]->total == second);
}

TEST_CASE("a baseline shows the stage that changed")
{
    const Baseline before = read_baseline(Run().play(1000).files());
    Run run;
    run.play(1000, [](Fate& fate) { fate.delay(client_qdisc, 30 * microsecond); });
    SECTION("of a like run")
    {
        const Findings findings = run.report(true, before);
        const Change change = findings.change.value_or(Change{});
        const RoundTrip grown = change.after[0] - change.before[0];
        for (size_t stage = 0; stage < stages.size(); stage++)
            CHECK(grown.in_stage[stage] == Approx(stage == client_qdisc ? 30'000 : 0).margin(1000));
        CHECK_THAT(text_of(findings.verdict), Contains("the median rose from") &&
                                                  Contains("most of all in the client's qdisc (+"));
    }
    SECTION("and refuses another kind")
    {
        CHECK_THROWS_WITH(run.report(false, before), Contains("at a client alone"));
    }
}

TEST_CASE("a stream has a verdict and pictures too")
{
    Run run;
    run.last_step = 1;
    run.play(300, [](Fate& fate) { fate.delay(server_queue, 2 * millisecond); });
    const Findings findings = run.report();
    CHECK(charges_of(findings.verdict) == "slow_reader server name median");
    CHECK_THAT(findings_text(findings),
               Catch::StartsWith("The median message from client to server"));
    CHECK_THAT(findings_page(findings, run.album), Contains("slow reader (name)"));
}

TEST_CASE("a damaged recording's absurd time does not overflow its share")
{
    Run run;
    run.play(1, [](Fate& fate) { fate.delay(fabric_stage, Nanos{1} << 58); });
    CHECK_THAT(run.report().verdict.paragraphs.at(0), Contains("100% fabric"));
}

TEST_CASE("a time that lacks the fabric says so")
{
    Run run(Clock{"other", second});
    run.last_step = 1;
    CHECK_THAT(run.play(50).report().verdict.paragraphs.at(0), Contains("s within the hosts: "));
}

TEST_CASE("a timeline's arrows span the true fabric time, whatever the clocks")
{
    Run run(Clock{"other", 3600 * second, 200});
    run.play(3000, [](Fate& fate) {
        fate.times.in_stage.fill(1000);
        fate.times.in_stage[fabric_stage] = fate.number == 2900 ? 800'000 : 20'000;
    });
    const Findings findings = run.report();
    const std::string timeline =
        findings_timeline(findings, run.album, run.analysis->context().clocks);

    const auto time_after = [&](size_t& at, std::string_view phase) {
        at = timeline.find(fmt::format(R"("ph":"{}")", phase), at);
        return at == std::string::npos
                   ? 0
                   : std::stod(timeline.substr(timeline.find("\"ts\":", at++) + 5, 20));
    };
    // The client's send and receive come first, and then the server's receive and send.
    size_t at_start = 0;
    size_t at_finish = 0;
    std::map<long, size_t> lengths;
    for (double request = 0; (request = time_after(at_start, "s")) != 0;) {
        const double reply_came = time_after(at_finish, "f");
        lengths[std::lround(time_after(at_finish, "f") - request)]++;
        lengths[std::lround(reply_came - time_after(at_start, "s"))]++;
    }
    CHECK(lengths.size() == 2);
    CHECK(lengths[401] == 2);
    CHECK(lengths[11] >= 2 * Album::first_kept);
    CHECK(lengths[11] < 2 * (Album::first_kept + Profile::slowest_kept));
}

TEST_CASE("a heat map stays small however long and varied the run")
{
    Dice dice;
    HeatMap map;
    for (int count = 0; count < 500'000; count++)
        map.add(dice.between<Nanos>(-86'400 * second, 86'400 * second),
                dice.between<Nanos>(0, Nanos{1} << dice.between(0, 45)), 1);
    CHECK(map.chart().text().size() < 800'000);
}

TEST_CASE("a name in a CSV cell is no formula")
{
    CHECK(csv_text("redis-server") == R"("redis-server")");
    CHECK(csv_text("=1+\"a\",\n") == R"("'=1+""a"",\x0a")");
    CHECK(csv_text(" @a;-b") == R"(" '@a;'-b")");
}

} // namespace wirelat
