// SPDX-License-Identifier: MIT
#include "tests/fuzz/support.hpp"
#include "trace/serve/listen_address.hpp"
#include "user/afxdp-pingpong/run/lists.hpp"
#include "user/system/address.hpp"

#include <cmath>

using namespace wirelat;

namespace {

void check_rate(const Rate& rate)
{
    expect(std::isfinite(rate.value) && rate.value > 0, "a rate is finite and above zero");
}

void check_sizes(const sockperf::Sizes& sizes)
{
    expect(sizes.of(1) >= sockperf::header_size && sizes.of(1) <= sockperf::largest_message,
           "a size fits a message");
}

using Text = const std::string&;

constexpr auto readers = std::to_array<void (*)(Text)>({
    [](Text text) { expect(parse_duration(text) >= 0, "a time is not negative"); },
    [](Text text) { expect(parse_duration(text, second) >= 0, "a time is not negative"); },
    [](Text text) {
        const uint64_t count = parse_count(text, 1, UINT32_MAX);
        expect(parse_count(format_count(count), 1, UINT32_MAX) == count, "a count reads back");
    },
    [](Text text) { expect(parse_count(text, 1, UINT64_MAX) >= 1, "a count is in range"); },
    [](Text text) { expect(parse_bytes(text, 10) >= 10, "a size is in range"); },
    [](Text text) { expect(std::isfinite(parse_percent(text)), "a percentage is finite"); },
    [](Text text) { check_rate(parse_rate(text)); },
    [](Text text) { std::ranges::for_each(parse_rate_list(text), check_rate); },
    [](Text text) { check_sizes(sockperf::Sizes::parse(text)); },
    [](Text text) { std::ranges::for_each(parse_size_list(text), check_sizes); },
    [](Text text) {
        const CpuSet cpus = to_set(parse_cpu_list(text));
        expect(read_cpu_list(cpu_list_text(cpus)) == cpus, "a list of CPUs reads back");
    },
    [](Text text) {
        if (const auto cpus = read_cpu_mask(text))
            expect(read_cpu_mask(cpu_mask_text(*cpus, text)) == cpus, "a mask reads back");
    },
    [](Text text) {
        const Address address = parse_address(text);
        expect(parse_address(to_text(address)) == address, "an address reads back");
    },
    [](Text text) {
        const std::string place = parse_listen_address(text);
        expect(parse_listen_address(place) == place, "a place to listen reads back");
        // The web server would take a comma for a second port, and a last letter for an option.
        expect(place.find_first_not_of("0123456789abcdef.:[]") == std::string::npos &&
                   place.back() <= '9',
               "it is one address and one port");
    },
});

/// The numbers are read inside libstdc++ and libc, where the fuzzer cannot see what they want.
constexpr auto words = std::to_array<std::string_view>(
    {"1e308", "1e-323", "18446744073709551615", "1,000", "0.5", "..", "us", "min", "Gbit", "MB/s",
     "GiB", "Mpps", "%", "198.18.0.2", "2001:2::2", "\u00a0", "localhost", "[::1]", ":9747"});

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    const auto read = input.among(readers);
    std::string text;
    for (const unsigned char letter : input.text())
        text += letter < words.size() ? words[letter] : std::string(1, static_cast<char>(letter));
    refusing_cleanly([&] { read(text); });
    return 0;
}
