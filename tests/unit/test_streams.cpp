// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "user/afxdp-pingpong/forward/delay_line.hpp"
#include "user/afxdp-pingpong/judging/judge.hpp"
#include "user/afxdp-pingpong/run/lists.hpp"
#include "user/afxdp-pingpong/traffic/rate_search.hpp"
#include "user/afxdp-pingpong/traffic/schedule.hpp"
#include "user/afxdp-pingpong/traffic/sequences.hpp"
#include "user/afxdp-pingpong/traffic/wire.hpp"

#include <deque>

using namespace wirelat;
using Catch::Contains;

namespace {

Address sender()
{
    return parse_address("198.18.0.1");
}

} // namespace

TEST_CASE("rates are read as people type them")
{
    const auto [text, value, unit] = GENERATE(table<const char*, double, Rate::Of>({
        {"50k", 5e4, Rate::Of::messages},
        {" 1,500 ", 1500, Rate::Of::messages},
        {"1.5Mpps", 1.5e6, Rate::Of::messages},
        {"1 M", 1e6, Rate::Of::messages},
        {"200/s", 200, Rate::Of::messages},
        {"10 kHz", 1e4, Rate::Of::messages},
        {"0.5", 0.5, Rate::Of::messages},
        {"10Gbit", 1e10, Rate::Of::bits},
        {"10 gbps", 1e10, Rate::Of::bits},
        {"10Gb/s", 1e10, Rate::Of::bits},
        {"2.5 GBit/s", 2.5e9, Rate::Of::bits},
        {"100 Mbits/sec", 1e8, Rate::Of::bits},
        {"100MB/s", 8e8, Rate::Of::bits},
        {"80 %", 0.8, Rate::Of::line},
    }));
    CAPTURE(text);
    CHECK(parse_rate(text).value == Approx(value));
    CHECK(parse_rate(text).unit == unit);
}

TEST_CASE("a rate that could mean two things is refused")
{
    CHECK_THROWS_WITH(parse_rate("10G"), Contains("10Gbit"));
    CHECK_THROWS_WITH(parse_rate("10GB"), Contains("bits or bytes"));
    CHECK_THROWS_WITH(parse_rate("10GBPS"), Contains("bits or bytes"));
    CHECK_THROWS_WITH(parse_rate("1e308Gbit"), Contains("lower rate"));
    CHECK_THROWS_WITH(parse_rate("10.000"), Contains("10000"));
    for (const char* text :
         {"", "0", "-5", "fast", "10kbitpps", "1,5M", "10ms", "0,500", "1e-323%"})
        CHECK_THROWS_WITH(parse_rate(text), Contains("not a rate"));
}

TEST_CASE("lists double, add and refuse grouping")
{
    const auto sizes = [](const char* text) {
        std::vector<uint32_t> found;
        for (const auto& size : parse_size_list(text))
            found.push_back(size.most);
        return found;
    };
    CHECK(sizes("64, 512B,1400,") == std::vector<uint32_t>{64, 512, 1400});
    CHECK(sizes("64..300") == std::vector<uint32_t>{64, 128, 256, 300});
    CHECK(sizes("14..20:3") == std::vector<uint32_t>{14, 17, 20});
    CHECK_THROWS_WITH(sizes("64 512"), Contains("commas"));
    CHECK_THROWS_WITH(parse_rate_list("100 200"), Contains("commas"));
    CHECK_THROWS_WITH(sizes("64-1400"), Contains("two dots"));
    CHECK_THROWS_WITH(sizes("14..9000:1"), Contains("256"));
    CHECK(parse_rate_list("10%..30%:10%").size() == 3);
    CHECK_THROWS_WITH(parse_rate_list("10,000"), Contains("10000"));
    CHECK_THROWS_WITH(parse_rate_list("10k,1Gbit"), Contains("every rate"));
    CHECK(parse_cpu_list("2-4, 8") == std::vector<unsigned>{2, 3, 4, 8});
    CHECK_THROWS_WITH(parse_cpu_list("2,2"), Contains("twice"));
}

TEST_CASE("the smallest frames fill ten gigabits at 14.88 million a second")
{
    const Wire wire({.mtu = 1500}, Wire::Carrier::udp, 1e10);
    CHECK(wire.bytes(14, true) == 84);
    CHECK(wire.bytes(1472, true) == 1538);
    CHECK(wire.per_second(parse_rate("100%"), 84) == Approx(14'880'952));
}

TEST_CASE("a TCP stream takes as much of the line in small messages as in large ones")
{
    const Wire wire({.mtu = 1500}, Wire::Carrier::tcp, 1e10);
    const uint32_t size = GENERATE(14, 16, 18, 1448, 65507);
    CHECK(wire.bytes(size, true) / size == Approx(1538.0 / 1448));
    CHECK(wire.mean_bytes(size, size, false) / size == Approx(1538.0 / 1428));
}

TEST_CASE("every schedule keeps its mean rate, and Poisson's gaps are exponential")
{
    const Load load{
        .per_second = 3.3e6, .poisson = GENERATE(false, true), .burst = GENERATE(1U, 10U)};
    constexpr int count = 330'000;
    Schedule schedule(load, 0);
    double short_gaps = 0;
    double gaps = 0;
    for (int message = 1; message <= count; message++) {
        const Nanos before = schedule.next();
        schedule.advance();
        if (message % load.burst != 0) {
            REQUIRE(schedule.next() == before);
            continue;
        }
        gaps++;
        short_gaps += schedule.next() - before < 303 * Nanos{load.burst} / 2 ? 1 : 0;
    }
    CHECK(schedule.next() == Approx(1e8).epsilon(load.poisson ? 0.02 : 1e-7));
    CHECK(short_gaps / gaps == Approx(load.poisson ? 1 - std::exp(-0.5) : 0).margin(0.01));
}

TEST_CASE("a sink's counts equal the faults that were injected into many flows")
{
    Dice dice;
    constexpr uint64_t length = 3 * Sequences::window;
    constexpr uint16_t flows = 5;
    Sequences sequences(0);
    SequenceCounts expected;
    std::array<std::optional<uint64_t>, flows> held;
    Nanos time = second;
    for (uint64_t sequence = 1; sequence <= length; sequence++) {
        for (uint16_t flow = 0; flow < flows; flow++) {
            const auto deliver = [&](uint64_t number) {
                sequences.add(sender(), flow, number, time++);
            };
            const bool is_last = sequence == length;
            if (!is_last && (dice.one_in(10) || (flow == 0 && sequence == 1))) {
                expected.lost++;
            } else if (!is_last && !held.at(flow) && dice.one_in(10)) {
                held.at(flow) = sequence;
            } else {
                deliver(sequence);
                for (; dice.one_in(10); expected.duplicate++)
                    deliver(sequence);
                if (const auto late = held.at(flow); late && (is_last || dice.one_in(30))) {
                    deliver(*late);
                    held.at(flow).reset();
                    expected.reordered++;
                }
            }
        }
    }
    sequences.settle(never);
    CHECK(sequences.flows() == flows);
    CHECK(sequences.counts().lost == expected.lost);
    CHECK(sequences.counts().duplicate == expected.duplicate);
    CHECK(sequences.counts().reordered == expected.reordered);
}

TEST_CASE("what was sent before the sink listened, or in an earlier run, is not lost")
{
    Sequences sequences(0);
    for (uint64_t sequence = 500; sequence < 600; sequence++)
        sequences.add(sender(), 1, sequence, static_cast<Nanos>(sequence - 499) * millisecond);
    for (const Nanos start : {second, 5 * second})
        for (uint64_t sequence = 1; sequence < 100; sequence++)
            sequences.add(sender(), 2, sequence, start);
    sequences.settle(never);
    CHECK(sequences.counts().lost == 0);
    CHECK(sequences.counts().duplicate == 0);
}

TEST_CASE("a second run from the same port shows its losses, even of its first message")
{
    Sequences sequences(0);
    for (uint64_t sequence = 1; sequence <= 10'000; sequence++)
        sequences.add(sender(), 1, sequence, second);
    for (uint64_t sequence = 2; sequence <= 100; sequence += 2)
        sequences.add(sender(), 1, sequence, second + 50 * millisecond);
    CHECK(sequences.counts().lost == 50);
    CHECK(sequences.counts().reordered == 0);
}

TEST_CASE("flows beyond the limit are counted, not tracked")
{
    Sequences sequences(0);
    for (uint16_t port = 0; port < Sequences::most_flows + 10; port++)
        sequences.add(sender(), port, 1, 1);
    CHECK(sequences.flows() == Sequences::most_flows);
    CHECK(sequences.counts().untracked == 10);
}

TEST_CASE("the search ends within 1% below the true limit")
{
    Dice dice;
    for (int round = 0; round < 200; round++) {
        const auto limit = static_cast<double>(dice.between(1'000, 999'999));
        RateSearch search(1e6, static_cast<double>(dice.between(0, 900'000)));
        while (const auto rate = search.next())
            search.learn(*rate, *rate <= limit);
        REQUIRE(search.best() <= limit);
        REQUIRE(search.best() >= 0.99 * limit);
    }
}

TEST_CASE("a delay line keeps every frame whole and in order")
{
    Dice dice;
    DelayLine line(4096);
    std::deque<std::vector<uint8_t>> model;
    for (Nanos step = 0; step < 20'000; step++) {
        const std::vector<uint8_t> frame(dice.between(14, 700), static_cast<uint8_t>(step));
        if (dice.one_in(2) && !model.empty()) {
            REQUIRE(std::ranges::equal(line.front().frame, model.front()));
            line.pop();
            model.pop_front();
        } else if (line.push(frame, step)) {
            model.push_back(frame);
        } else {
            REQUIRE(model.size() >= 3);
        }
        REQUIRE(line.size() == model.size());
    }
}

TEST_CASE("a 95% interval holds the truth 95% of the time")
{
    std::mt19937_64 engine(Catch::rngSeed());
    std::lognormal_distribution<double> scatter(std::log(100), 0.2);
    std::vector<double> figures(GENERATE(2, 3, 4, 7, 30));
    int hits = 0;
    for (int round = 0; round < 5000; round++) {
        std::ranges::generate(figures, [&] { return scatter(engine); });
        const Estimate estimate = Estimate::of(figures);
        hits += estimate.low() <= 100 && 100 <= estimate.high() ? 1 : 0;
    }
    CHECK(hits / 5000.0 == Approx(0.95).margin(0.012));
}

TEST_CASE("a change must be beyond chance and beyond the threshold")
{
    using Kind = Figure::Kind;
    const auto change = [](Kind kind, const std::vector<double>& before,
                           const std::vector<double>& after) {
        const auto runs = [&](const std::vector<double>& values) {
            std::vector<Figure> figures(values.size());
            std::ranges::transform(values, figures.begin(),
                                   [&](double value) { return Figure{"", kind, value, 1e5}; });
            return figures;
        };
        return judge(runs(before), runs(after), 0.05).change;
    };
    CHECK(change(Kind::median, {3000}, {3300}) == Outcome::none);
    CHECK(change(Kind::median, {3000}, {6000}) == Outcome::worse);
    CHECK(change(Kind::rate, {3000}, {6000}) == Outcome::better);
    CHECK(change(Kind::median, {2990, 3000, 3010}, {3290, 3300, 3310}) == Outcome::worse);
    CHECK(change(Kind::median, {2999, 3000, 3001}, {3059, 3060, 3061}) == Outcome::none);
    CHECK(change(Kind::median, {2000, 3000, 4000}, {2500, 3600, 5000}) == Outcome::none);
    CHECK(change(Kind::loss, {0}, {2}) == Outcome::none);
    CHECK(change(Kind::loss, {0}, {100}) == Outcome::worse);
}
