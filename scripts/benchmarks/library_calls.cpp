// SPDX-License-Identifier: MIT
// Times each call of libwirelat against the echo example: library-calls IF ADDR
//
// It prints a line for each: the median in nanoseconds, which includes reading the clock once, and
// the call's name.
#include "scripts/benchmarks/program.hpp"
#include "user/measure/histogram.hpp"

#include <wirelat.h>

#include <map>
#include <utility>

namespace wirelat {
namespace {

constexpr uint16_t echo_port = 7777;

class Timings {
public:
    template <typename Call>
    auto time(const std::string& name, Call call)
    {
        const Nanos began = now();
        const auto result = call();
        const Nanos ended = now();
        times_[name].add(ended - began);
        return result;
    }

    void print() const
    {
        for (const auto& [name, times] : times_)
            fmt::print("{} wirelat_{}\n", times.quantile(0.5), name);
    }

private:
    std::map<std::string, Histogram> times_;
};

void expect(bool holds)
{
    if (!holds)
        throw Error(EIO, "a call failed or fell short: {}", wirelat_error());
}

void exchange(Timings& timings, wirelat_port* port, const wirelat_path& path, unsigned count,
              uint32_t size, bool preloads)
{
    std::vector<wirelat_packet> requests(count);
    std::vector<wirelat_packet> replies(count);
    const auto on_all = [&](const std::string& name, auto call) {
        expect(std::cmp_equal(timings.time(fmt::format("{}, {:>3} packets", name, count), call),
                              count));
    };
    const auto sized = [&](const char* name) {
        return fmt::format("{} of {:>4} bytes", name, size);
    };

    on_all("alloc", [&] { return wirelat_alloc(port, &path, requests.data(), count); });
    for (wirelat_packet& packet : requests) {
        packet.length = size;
        if (preloads)
            expect(timings.time(sized("preload"), [&] { return wirelat_preload(port, &packet); }) ==
                   0);
    }
    const auto send = preloads ? wirelat_send_preloaded : wirelat_send;
    on_all(sized(preloads ? "send_preloaded" : "send"),
           [&] { return send(port, requests.data(), count); });

    // Long enough for every reply, so that the call itself is timed and not the peer.
    for (const Nanos until = now() + (50 + 5 * Nanos{count}) * microsecond; now() < until;) {
    }
    const int early = timings.time(fmt::format("{}, {:>3} packets", sized("receive"), count),
                                   [&] { return wirelat_receive(port, replies.data(), count, 0); });
    expect(early >= 0);
    for (unsigned got = early; got < count;) {
        const int late = wirelat_receive(port, &replies[got], count - got, second);
        expect(late > 0);
        got += late;
    }
    on_all("release", [&] { return wirelat_release(port, replies.data(), count), count; });
    if (preloads)
        wirelat_release(port, requests.data(), count);
}

void use_a_port(Timings& timings, const char* interface, const char* address)
{
    const wirelat_options options{.interface = interface};
    wirelat_port* port = timings.time("open", [&] { return wirelat_open(&options); });
    expect(port != nullptr);
    wirelat_path path{};
    expect(timings.time("resolve",
                        [&] { return wirelat_resolve(port, address, echo_port, &path); }) == 0);

    for (int round = 0; round < 30; round++) {
        wirelat_info info{};
        wirelat_stats stats{};
        timings.time("get_info", [&] { return wirelat_get_info(port, &info), 0; });
        timings.time("get_stats", [&] { return wirelat_get_stats(port, &stats), 0; });
        for (const unsigned count : {1, 10, 100})
            for (const uint32_t size : {37, 1371})
                for (const bool preloads : {false, true})
                    exchange(timings, port, path, count, size, preloads);
    }
    timings.time("close", [&] { return wirelat_close(port), 0; });
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    using namespace wirelat;
    return run_benchmark(argc, argv, [](Arguments words) {
        if (words.size() != 2)
            throw Error(EINVAL, "give IF ADDR");
        Timings timings;
        for (int round = 0; round < 3; round++) {
            use_a_port(timings, words[0], words[1]);
            // The kernel frees the queue a moment later, and the next open would wait for that.
            sleep_for(200 * millisecond);
        }
        timings.print();
    });
}
