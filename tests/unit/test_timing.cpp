// SPDX-License-Identifier: MIT
// What user space makes of the probes' timings: causes, histograms, rows and labels.
#include "tests/unit/support.hpp"
#include "trace/collect/containers.hpp"
#include "trace/live/layout.hpp"
#include "trace/serve/label_sets.hpp"
#include "user/system/text.hpp"

#include <fmt/core.h>

#include <random>

using namespace wirelat;

namespace {

wl_stall stall(wl_stall_kind kind, uint64_t from, uint64_t until, const char* task = "")
{
    wl_stall made{.from = from, .until = until, .cpu = 3, .kind = kind};
    std::string_view(task).copy(made.task.text, sizeof made.task.text);
    return made;
}

std::string verdict(const wl_slow& message)
{
    const SlowMessage slow = find_cause(message, [](uint64_t) { return "group"; });
    return fmt::format("{},{},{}", reason_for(slow.cause).name, slow.culprit, slow.explained);
}

/// Readable at 1,000 and read at 2,000.
wl_slow received(uint64_t in_socket_queue, std::initializer_list<wl_stall> stalls = {})
{
    wl_slow message{.timeline = {.owner = {.process = {"reader"}},
                                 .call = 2000,
                                 .stages = {0, 10, in_socket_queue, 1000 - in_socket_queue, 0}}};
    std::ranges::copy(stalls, message.stalls);
    return message;
}

/// With all of each time in the second stage.
wl_tally tally_of(const std::vector<Nanos>& times)
{
    wl_tally tally{};
    for (const Nanos time : times)
        count_in(tally, {0, time});
    return tally;
}

} // namespace

TEST_CASE("a cause is named only where evidence covers most of the time")
{
    CHECK(verdict(received(0)) == "unexplained,,0");
    CHECK(verdict(received(0, {stall(WL_STALL_CPU_HELD, 0, 1400, "hog")})) == "unexplained,,0");
    CHECK(verdict(received(0, {stall(WL_STALL_NONE, 1000, 2000)})) == "unexplained,,0");
    CHECK(verdict(received(0, {stall(WL_STALL_IDLE, 1000, 2000)})) == "idle_wake_up,CPU 3,1000");
    CHECK(verdict(received(0, {stall(WL_STALL_THROTTLED, 1000, 1400),
                               stall(WL_STALL_CPU_HELD, 1400, 1700, "hog")})) ==
          "cgroup_throttle,group,400");

    wl_slow sent{.timeline = {.call = 1000, .stages = {10, 0, 1000}, .is_sent = 1}};
    CHECK(verdict(sent) == "unexplained,,0");
    sent.qdisc = {"fq"};
    sent.device = {"eth0"};
    CHECK(verdict(sent) == "qdisc,fq on eth0,1000");
}

TEST_CASE("a reader that was kept off its CPU is not a slow reader")
{
    CHECK(verdict(received(900)) == "slow_reader,reader,900");
    CHECK(verdict(received(900, {stall(WL_STALL_CPU_HELD, 900, 1800, "long"),
                                 stall(WL_STALL_CPU_HELD, 1900, 2000, "short")})) ==
          "cpu_held,long,900");

    // Its latest waits are all that is known, and they leave it little time.
    wl_slow crowded = received(980);
    for (uint64_t from = 1760; wl_stall & kept : crowded.stalls) {
        from += 25;
        kept = stall(WL_STALL_CPU_HELD, from, from + 20);
    }
    CHECK(verdict(crowded) == "unexplained,,0");
}

TEST_CASE("any stamps give stages that add up, and none is negative")
{
    std::mt19937_64 random(Catch::rngSeed());
    for (int round = 0; round < 10'000; round++) {
        const auto any = [&] { return random() % 4 == 0 ? 0 : random() % 100; };
        const wl_event call{
            .time = 90, .since = any(), .until = any(), .running = any(), .entered = any()};
        std::array<__u64, WL_STAGES> stages{};
        wl_split_receive(10, 20, any(), &call, stages.data());
        REQUIRE(std::reduce(stages.begin(), stages.end()) == 80);
        REQUIRE(std::ranges::max(stages) <= 80);
    }
}

TEST_CASE("a percentile of the coarse buckets is within a third of the truth")
{
    std::mt19937_64 random(Catch::rngSeed());
    for (const double middle : {8.0, 12.0, 17.0}) {
        std::vector<Nanos> times(1000);
        std::ranges::generate(
            times, [&] { return std::llround(std::lognormal_distribution(middle, 1.0)(random)); });
        std::ranges::sort(times);
        Timings timings;
        timings.add(tally_of(times));
        CHECK(timings.total.quantile(0.5) == Approx(times[499]).epsilon(0.34));
        CHECK(timings.total.quantile(0.99) == Approx(times[989]).epsilon(0.34));
        CHECK(timings.stages[0].count() == 1000);
        CHECK(timings.stages[0].quantile(0.99) == 0);
    }
}

TEST_CASE("a container is known by its runtime's cgroup")
{
    const std::string id = "0123456789ab" + std::string(52, 'f');
    for (const std::string& name :
         {id, "docker-" + id + ".scope", "cri-containerd-" + id + ".scope"})
        CHECK(container_id(name) == "0123456789ab");
    for (const char* name : {"", "nginx.service", "session-4.scope", "cafe"})
        CHECK_FALSE(container_id(name));
}

TEST_CASE("rows cover the latest intervals, and fit any terminal of 80 columns or more")
{
    const FlowName busy{"日本語のとても長い名前", std::string(70, 'c'), 4'000'000, 65535, true,
                        "2001:db8:1:2:3:4:5:6"};
    FlowTable table(2, 0);
    table.add({.process = "gone"}, tally_of({1000}));
    for (Nanos interval = 1; interval <= 3; interval++) {
        table.add(busy, tally_of({1000, 1000, 9 * second}));
        table.end_interval(interval * second / 2);
    }
    const std::vector<FlowRow> rows = table.rows();
    REQUIRE(rows.size() == 1);
    CHECK(rows[0].rate == 6);

    for (size_t width = 1; width < 200; width++) {
        CHECK(lay_out_histograms(std::array{rows.data()}, width).size() == 8);
        for (const Line& line : lay_out_table(rows, 0, 0, width, 5)) {
            std::string text;
            for (const Span& span : line)
                text += span.text;
            CHECK(fmt::format("{:<{}}", text, std::max<size_t>(width, 80) + 1) != text);
            CHECK(printable(text) == text);
        }
    }
}

TEST_CASE("the busiest flows get the labels, and keep them until long silent")
{
    const Labels first{.port = 1};
    const Labels busier{.port = 2};
    LabelSets sets(1);
    sets.add(first, true, tally_of({1}));
    sets.add(busier, true, tally_of({1, 1}));
    sets.settle(second);
    CHECK(sets.flows().at(busier).ways[1].total.count() == 2);

    sets.add(first, true, tally_of({1, 1, 1}));
    sets.settle(LabelSets::longest_silence);
    CHECK(sets.flows().contains(busier));
    CHECK(sets.others().ways[1].total.count() == 4);

    sets.settle(2 * LabelSets::longest_silence);
    sets.add(first, true, tally_of({1}));
    sets.settle(2 * LabelSets::longest_silence + second);
    CHECK(sets.flows().size() == 1);
    CHECK(sets.flows().contains(first));
}
