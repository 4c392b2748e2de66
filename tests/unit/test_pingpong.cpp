// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "user/afxdp-pingpong/traffic/sockperf.hpp"
#include "user/afxdp-pingpong/traffic/splitter.hpp"
#include "user/afxdp-pingpong/traffic/tally.hpp"

#include <map>
#include <set>

using namespace wirelat;
using namespace wirelat::sockperf;
using Catch::Contains;

TEST_CASE("only a client's request for a reply is a request")
{
    std::vector<uint8_t> message(header_size);
    write_request(message, 0x0102);
    CHECK(message == std::vector<uint8_t>{0, 0, 0, 0, 0, 0, 1, 2, 0, 3, 0, 0, 0, 14});

    const std::map<int, Kind> kinds{{3, Kind::request},
                                    {1, Kind::one_way},
                                    {5, Kind::warm_up},
                                    {7, Kind::warm_up},
                                    {2, Kind::reply}};
    for (int flags = 0; flags < 256; flags++) {
        message[9] = flags;
        CHECK(read_header(message).kind ==
              (kinds.contains(flags) ? kinds.at(flags) : Kind::foreign));
    }

    write_request(message, 1);
    CHECK(read_header(std::span(message).first(13)).kind == Kind::foreign);
    message.push_back(0);
    CHECK(read_header(message).kind == Kind::foreign);
}

TEST_CASE("every byte of a reply is checked")
{
    Dice dice;
    const Sizes sizes{22, 300};
    for (uint64_t sequence = 1; sequence <= 100; sequence++) {
        std::vector<uint8_t> message(sizes.of(sequence));
        write_request(message, sequence);
        REQUIRE_FALSE(check_reply(message, sizes));
        make_reply(message);
        REQUIRE(read_header(message).kind == Kind::reply);
        REQUIRE(check_reply(message, sizes) == sequence);

        for (size_t at = 0; at < message.size(); at++) {
            auto damaged = message;
            damaged[at] ^= dice.between(1, 255);
            REQUIRE_FALSE(check_reply(damaged, sizes));
        }
    }
}

TEST_CASE("a range of sizes is read, and used to both ends")
{
    const Sizes sizes = Sizes::parse(" 14B - 1,472 b");
    std::set<uint32_t> used;
    for (uint64_t sequence = 1; sequence <= 100'000; sequence++)
        used.insert(sizes.of(sequence));
    CHECK(*used.begin() == 14);
    CHECK(*used.rbegin() == 1472);
    CHECK(used.size() == 1459);

    CHECK_THROWS_WITH(Sizes::parse("13"), Contains("give 14 to"));
    CHECK_THROWS_WITH(Sizes::parse("100-20"), Contains("20-100"));
    CHECK_THROWS_WITH(Sizes::parse("1kB"), Contains("in bytes"));
}

TEST_CASE("a query is answered by a sink, and only sent back by a server")
{
    std::vector<uint8_t> message(query_size);
    write_query(message, 7);
    CHECK(read_header(message).kind == Kind::request);
    CHECK(is_query(message));
    CHECK_FALSE(read_answer(message));
    answer_query(message, 1234567890123);
    CHECK(read_answer(message) == 1234567890123);
}

TEST_CASE("a stream gives back its messages however it is cut, up to one of no possible length")
{
    const sockperf::Sizes sizes{sockperf::header_size, GENERATE(100U, sockperf::largest_message)};
    constexpr uint64_t count = 60;
    std::vector<uint8_t> stream;
    for (uint64_t sequence = 1; sequence <= count; sequence++) {
        stream.resize(stream.size() + sizes.of(sequence));
        const auto message = std::span(stream).last(sizes.of(sequence));
        sockperf::write_request(message, sequence);
        sockperf::make_reply(message);
    }
    stream.insert(stream.end(), sockperf::header_size, GENERATE(uint8_t{0}, uint8_t{0xff}));

    Dice dice;
    sockperf::Splitter splitter;
    uint64_t found = 0;
    for (std::span left(stream); !left.empty();) {
        REQUIRE_FALSE(splitter.is_broken());
        const std::span room = splitter.room();
        const auto piece = std::min<size_t>(dice.between(1, sizes.most), left.size());
        const size_t size = std::min(piece, room.size());
        REQUIRE(size != 0);
        std::memcpy(room.data(), left.data(), size);
        splitter.add(size);
        left = left.subspan(size);
        for (auto message = splitter.next(); !message.empty(); message = splitter.next()) {
            found++;
            REQUIRE(sockperf::check_reply(message, sizes) == found);
        }
    }
    CHECK(found == count);
    CHECK(splitter.is_broken());
}

TEST_CASE("the tally equals the faults that were injected")
{
    Dice dice;
    Tally tally;
    PingCounts expected;
    std::optional<uint64_t> held;
    const auto time_of = [](uint64_t sequence) { return static_cast<Nanos>(100 * sequence); };
    while (expected.sent < 5 * Tally::least_window) {
        const uint64_t sequence = tally.next_sequence();
        tally.sent(time_of(sequence));
        expected.sent++;
        if (dice.one_in(20))
            continue;
        if (!held && dice.one_in(20)) {
            held = sequence;
            continue;
        }
        if (dice.one_in(20)) {
            REQUIRE_FALSE(
                tally.replied(dice.one_in(2) ? std::nullopt : std::optional(sequence + 1)));
            expected.corrupt++;
        }

        REQUIRE(tally.replied(sequence) == time_of(sequence));
        REQUIRE(tally.in_flight() == 0);
        expected.received++;
        if (dice.one_in(20)) {
            REQUIRE_FALSE(tally.replied(sequence));
            expected.duplicate++;
        }
        if (const auto late = std::exchange(held, std::nullopt)) {
            REQUIRE(tally.replied(late) == time_of(*late));
            expected.received++;
            expected.reordered++;
        }
    }

    const PingCounts& counts = tally.counts();
    CHECK(counts.lost() == expected.lost());
    CHECK(counts.duplicate == expected.duplicate);
    CHECK(counts.reordered == expected.reordered);
    CHECK(counts.corrupt == expected.corrupt);
}

TEST_CASE("a late reply to a warm-up request counts as nothing")
{
    Tally tally;
    tally.sent(0);
    tally.restart();
    tally.sent(100);
    CHECK_FALSE(tally.replied(1));
    CHECK(tally.replied(2) == 100);
    CHECK(tally.counts().sent == 1);
    CHECK(tally.counts().received == 1);
}
