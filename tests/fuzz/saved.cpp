// SPDX-License-Identifier: MIT
// Results with values replaced, removed and damaged, as far as compare's verdict.
#include "tests/fuzz/support.hpp"
#include "user/afxdp-pingpong/judging/judge.hpp"

#include <nlohmann/json.hpp>

using namespace wirelat;
using nlohmann::json;

namespace {

constexpr std::array results{
    R"({"schema": 1, "command": "ping", "mode": "copy", "cpus": [1], "host": {"kernel": "6.1"},
        "size": {"min": 18, "max": 18}, "received": 99, "lost": 1, "rtt_ns": {"p50": 5, "p99": 9},
        "slices_ns": {"p50": [4, 5, 6], "p99": [8, 9, 10]}})",
    R"({"schema": 1, "command": "loopback", "points": [{"size": {"max": 64}, "rate": 1000,
        "received": 99, "lost": 1, "one_way_ns": {"p50": 5, "p99": 9}}]})",
    R"({"schema": 1, "command": "sink", "received": 99, "lost": 1, "pps": 100, "payload_bps": 800,
        "intervals": [{"pps": 90, "payload_bps": 720}, {"pps": 110, "payload_bps": 880},
                      {"pps": 95, "payload_bps": 760}, {"pps": 105, "payload_bps": 840}]})"};

json make_value(Input& input)
{
    switch (input.below(4)) {
    case 0:
        return input.integer();
    case 1:
        return input.take<double>();
    case 2:
        return input.text(input.below(16));
    default:
        constexpr std::array odd{"null", "true", "[]", "{}", "[[1]]", R"({"a": {}})", "1e308"};
        return json::parse(input.among(odd));
    }
}

void edit(json& result, Input& input)
{
    json* value = &result;
    while (value->is_structured() && !value->empty() && input.below(8) != 1) {
        const auto part = std::next(value->begin(), input.below(value->size()));
        if (input.below(8) == 1) {
            value->erase(part);
            return;
        }
        value = &*part;
    }
    *value = make_value(input);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    const char* original = input.among(results);
    json result = json::parse(original);
    for (size_t edits = input.below(6); edits != 0; edits--)
        edit(result, input);
    std::string text = result.dump(-1, ' ', false, json::error_handler_t::replace);
    damage(text, input);

    const Saved sound = read_saved(scratch_file("sound", original));
    refusing_cleanly([&] {
        for (const Figure& figure : read_saved(scratch_file("edited", text)).figures)
            for (const Figure& other : sound.figures) {
                if (other.kind != figure.kind)
                    continue;
                const Judgement judgement = judge({&figure, 1}, {&other, 1}, 0.05);
                expect(std::isfinite(judgement.before), "a figure is a number");
                expect(!judgement.ratio || !std::isnan(judgement.ratio->high()),
                       "its interval is one of numbers");
            }
    });
    return 0;
}
