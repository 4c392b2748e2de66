// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "user/measure/units.hpp"
#include "user/system/address.hpp"
#include "user/system/text.hpp"

using namespace wirelat;
using Catch::Contains;

TEST_CASE("durations are read as people type them")
{
    for (const char* text : {"50us", "50 us", " 50US\r\n", "50\u00b5s", "50 \u03bcs", "0.05ms",
                             "5e4ns", "50usec", "50\u00a0\u00b5s"})
        CHECK(parse_duration(text) == 50'000);
    CHECK(parse_duration("2min") == 120 * second);
    CHECK(parse_duration("2 minutes") == 120 * second);
    CHECK(parse_duration("1.5", second) == 1500 * millisecond);
    CHECK(parse_duration("0") == 0);
}

TEST_CASE("an unclear duration is refused with the remedy")
{
    CHECK_THROWS_WITH(parse_duration("50"), Contains("50us or 50ms"));
    CHECK_THROWS_WITH(parse_duration("1e30s"), Contains("a year"));
    for (const char* text : {"", "us", "-1ms", "1,5ms", "5m", "nan s", "inf", "5 parsecs"})
        CHECK_THROWS_WITH(parse_duration(text, second), Contains("is not a time"));
}

TEST_CASE("counts are read as people type them")
{
    for (const char* text : {"100000", "100,000", "100_000", "100 000", "100k", "100 K", "0.1M",
                             "1e5", "0100000", "100\u202f000"})
        CHECK(parse_count(text, 0, UINT32_MAX) == 100'000);
    for (const char* text :
         {"", "100.000", "1,5", "1,5k", "-1", "1.0005k", "0x10", "ten", ",100", "0,500"})
        CHECK_THROWS_WITH(parse_count(text, 0, UINT32_MAX), Contains("not a whole number"));
    CHECK_THROWS_WITH(parse_count("65536", 1, 65535), Contains("give 1 to 65,535"));
    CHECK_THROWS_WITH(parse_count("18446744073709551615", 1, UINT64_MAX), Contains("out of range"));
}

TEST_CASE("sizes are read as people type them")
{
    for (const char* text : {"500MB", "500 mb", "0.5G", "500,000 kB", "500000000"})
        CHECK(parse_bytes(text, 1) == 500'000'000);
    CHECK(parse_bytes("1.5GiB", 1) == 3U << 29);
    CHECK_THROWS_WITH(parse_bytes("1,5GB", 1), Contains("not a size"));
    CHECK_THROWS_WITH(parse_bytes("500", 4000), Contains("give 4,000 bytes"));
}

TEST_CASE("what is printed can be read back")
{
    Dice dice;
    for (int trial = 0; trial < 5000; trial++) {
        const uint64_t count = dice.between(0, 1ULL << dice.between(0, 40));
        REQUIRE(parse_count(format_count(count), 0, UINT64_MAX) == count);

        const auto duration = static_cast<Nanos>(count);
        REQUIRE(std::abs(parse_duration(format_duration(duration)) - duration) <= duration / 199);
    }
    CHECK(format_duration(999) == "999 ns");
    CHECK(format_duration(9'996) == "10.0 \u00b5s");
    CHECK(format_duration(999'700) == "1.00 ms");
}

TEST_CASE("addresses of both families are read and printed")
{
    CHECK(to_text(parse_address(" 198.18.0.2\n"), 7) == "198.18.0.2:7");
    CHECK(to_text(parse_address("[2001:2::A]"), 7) == "[2001:2::a]:7");
    CHECK(to_text(parse_address("fe80::1%eth0")) == "fe80::1");
    for (const char* text : {"", "host", "198.18.0.2:7", "198.18.0", "198.018.0.2"})
        CHECK_THROWS_WITH(parse_address(text), Contains("not an IP address"));
}

TEST_CASE("names cannot drive the terminal")
{
    CHECK(printable("a\x1b[2J\n\u009b\u00e9") == "a\\x1b[2J\\x0a\\u009b\u00e9");
    CHECK(printable("\u20ac\U0001f600") == "\u20ac\U0001f600");
    CHECK(printable("\x9b<\xe2\x82") == "\\x9b<\\xe2\\x82");
    CHECK(printable("\xc0\xbc\xed\xa0\x80") == "\\xc0\\xbc\\xed\\xa0\\x80");
}
