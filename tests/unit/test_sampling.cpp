// SPDX-License-Identifier: MIT
#include "bpf/sampling.h"
#include "tests/unit/support.hpp"
#include "trace/collect/governor.hpp"

#include <bit>

using namespace wirelat;

TEST_CASE("the digest that recordings store does not change")
{
    wl_prefix prefix{};
    CHECK(wl_digest(&prefix) != 0);
    std::ranges::copy(std::string_view("wirelat"), reinterpret_cast<char*>(&prefix));
    CHECK(wl_digest(&prefix) == 0x3e9199a5);
}

TEST_CASE("a run of TCP bytes ends its span at its last sampled byte, and samples nest")
{
    Dice dice;
    const auto is_sampled = [](uint32_t seq, uint32_t one_in) {
        return wl_sampled_span(seq, 1, one_in) == 1;
    };
    for (int trial = 0; trial < 300; trial++) {
        const uint32_t one_in = dice.between(1, 12);
        const uint32_t seq = dice.between(0, 1U << 31);
        const uint32_t length = dice.between(1, 5000);

        uint32_t span = 0;
        for (uint32_t byte = 0; byte < length; byte++)
            span = is_sampled(seq + byte, one_in) ? byte + 1 : span;
        REQUIRE(wl_sampled_span(seq, length, one_in) == span);
        REQUIRE((is_sampled(seq, one_in) || !is_sampled(seq, 4 * one_in)));
    }
}

TEST_CASE("only the datagram right after a sampled one, the other way, follows it")
{
    std::array<wl_turn, 2> turns{};
    uint64_t time = 0;
    const auto pass = [&](int way, uint32_t digest) {
        wl_message message{.key = digest};
        uint16_t flags = 0;
        const int traced =
            wl_take_turn(&turns.at(way), &turns.at(1 - way), ++time, 10, &message, &flags);
        return std::tuple(traced, flags, message.after);
    };

    CHECK(pass(0, 20) == std::tuple(1, 0, 0));
    CHECK(pass(1, 21) == std::tuple(1, WL_FLAG_FOLLOWS, 20));
    CHECK(pass(1, 22) == std::tuple(0, 0, 0));
    CHECK(pass(1, 30) == std::tuple(1, WL_FLAG_BURST, 0));
    CHECK(pass(1, 31) == std::tuple(0, 0, 0));
    CHECK(pass(0, 32) == std::tuple(0, 0, 0));
}

TEST_CASE("the governor holds any rate near its budget, and recovers")
{
    const uint64_t rate = GENERATE(100, 3'000, 50'000, 40'000'000);
    Governor governor(0);
    Nanos time = 0;
    uint32_t one_in = 1;
    const auto run_a_second = [&](uint64_t a_second) {
        uint64_t traced = 0;
        for (int tick = 0; tick < 100; tick++) {
            const uint64_t now_traced = a_second / 100 / one_in;
            one_in = governor.adjust(time += 10 * millisecond, now_traced);
            traced += now_traced;
        }
        return traced;
    };

    for (int settling = 0; settling < 3; settling++)
        run_a_second(rate);
    for (int steady = 0; steady < 20; steady++) {
        const uint64_t traced = run_a_second(rate);
        REQUIRE(traced <= 2 * Governor::budget_a_second);
        REQUIRE(traced >= std::min(rate, Governor::budget_a_second / 5));
        REQUIRE(std::has_single_bit(one_in));
    }
    for (int idle = 0; idle < 5; idle++)
        run_a_second(0);
    CHECK(one_in == 1);
}
