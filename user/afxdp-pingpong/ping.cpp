// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/tally.hpp"
#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"
#include "user/system/error.hpp"
#include "user/system/process.hpp"

#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

struct Limits {
    uint64_t count;
    Nanos time;
};

constexpr Limits default_warm_up{1'000, 500 * millisecond};
constexpr Limits default_run{100'000, 10 * second};

/// A peer is given up after this many requests in a row, and this long, without an intact reply.
constexpr Limits silence{3, 3 * second};

/// One request at a time, each timed from just before its send to just after its reply.
class Pinger {
public:
    Pinger(Engine& engine, const PingOptions& options) : engine_(engine), options_(options) {}

    /// Returns false if the peer fell silent.
    bool run(Limits limits)
    {
        const Nanos began = latest_ = heard_ = now();
        uint64_t missed = 0;
        for (uint64_t done = 0; done < limits.count && latest_ - began < limits.time; done++) {
            if (stop_requested())
                break;
            missed = exchange() ? 0 : missed + 1;
            if (missed >= silence.count && latest_ - heard_ >= silence.time)
                return false;
        }
        return true;
    }

    Tally tally;

private:
    bool exchange()
    {
        const uint64_t sequence = tally.next_sequence();
        const Engine::Bytes request = engine_.draft(options_.sizes.of(sequence));
        if (request.empty())
            throw Error(ENOBUFS, "the interface has stopped sending; check its link");
        sockperf::write_request(request, sequence);

        const Nanos sent = latest_ = now();
        engine_.send();
        tally.sent(sent);

        while (latest_ - sent < options_.timeout) {
            const Nanos left = options_.timeout - (latest_ - sent);
            const auto reply = engine_.receive(std::min(left, signal_check_interval));
            latest_ = now();
            if (reply) {
                const auto answered = sockperf::check_reply(*reply, options_.sizes);
                heard_ = answered ? latest_ : heard_;
                if (tally.replied(answered, latest_))
                    return true;
            } else if (stop_requested()) {
                tally.abandon_last();
                break;
            }
        }
        return false;
    }

    Engine& engine_;
    const PingOptions& options_;
    Nanos latest_ = 0; ///< the last reading of the clock
    Nanos heard_ = 0;
};

Limits run_limits(const CommonOptions& common, const PingOptions& options)
{
    if (!options.count && !common.time_limit)
        return default_run;
    return {options.count.value_or(UINT64_MAX), common.time_limit.value_or(never)};
}

void require_size_fits(const Engine& engine, const Interface& interface, const PingOptions& options)
{
    const bool ipv4 = is_ipv4(options.peer);
    const uint32_t most = engine.max_payload(ipv4);
    if (options.sizes.most <= most)
        return;
    if (most + ip_and_udp_size(ipv4) < interface.mtu)
        throw Error(EMSGSIZE,
                    "{} bytes do not fit one AF_XDP frame; pass -s {} or less, or --engine udp",
                    options.sizes.most, most);
    throw Error(EMSGSIZE,
                "{}: {} bytes and their headers are over its MTU of {}; pass -s {} or less",
                interface.label, options.sizes.most, interface.mtu, most);
}

void print_json(const Engine& engine, const PingOptions& options, const PingCounts& counts,
                const Histogram& round_trips)
{
    fmt::print("{}",
               json_text({{"schema", json_schema},
                          {"mode", engine.mode()},
                          {"busy_polling", engine.is_busy_polling()},
                          {"size", {{"min", options.sizes.least}, {"max", options.sizes.most}}},
                          {"sent", counts.sent},
                          {"received", counts.received},
                          {"lost", counts.lost()},
                          {"duplicate", counts.duplicate},
                          {"reordered", counts.reordered},
                          {"corrupt", counts.corrupt},
                          {"rtt_ns", distribution_json(round_trips)}}));
}

void print_text(const Engine& engine, const PingCounts& counts, const Histogram& round_trips)
{
    fmt::print("{} sent, {} received, {} lost, {} duplicate, {} reordered, {} corrupt\n",
               format_count(counts.sent), format_count(counts.received),
               format_count(counts.lost()), format_count(counts.duplicate),
               format_count(counts.reordered), format_count(counts.corrupt));
    if (counts.received != 0)
        fmt::print("\n{}{}\n{}", distribution_heading(fmt::format("mode: {}", engine.mode())),
                   distribution_row("round trip", round_trips), draw_histogram(round_trips));
}

} // namespace

void run_ping(const CommonOptions& common, const PingOptions& options)
{
    const auto engine = open_engine(common.engine, 0);
    const Interface interface = find_interface(common.engine.interface);
    const std::string peer = to_text(options.peer, common.port);
    require_size_fits(*engine, interface, options);
    engine->connect(options.peer, common.port);
    fmt::print(stderr, "pinging {} from {}: {}\n", peer, interface.label, engine->describe());

    Pinger pinger(*engine, options);
    uint64_t earlier_bad_checksums = 0;
    bool answering = false;
    std::exception_ptr failure;
    try {
        answering = pinger.run(options.warm_up ? Limits{*options.warm_up, never} : default_warm_up);
        if (answering) {
            pinger.tally.end_warm_up();
            earlier_bad_checksums = engine->bad_checksums();
            answering = pinger.run(run_limits(common, options));
        }
    } catch (const Error&) {
        failure = std::current_exception(); // The results so far come first.
    }

    PingCounts counts = pinger.tally.counts();
    counts.corrupt += engine->bad_checksums() - earlier_bad_checksums;
    note_idle_busy_polling(common.engine, *engine);
    if (common.json)
        print_json(*engine, options, counts, pinger.tally.round_trips());
    else
        print_text(*engine, counts, pinger.tally.round_trips());

    if (failure)
        std::rethrow_exception(failure);
    if (answering && (counts.received != 0 || stop_requested()))
        return;
    require_link(find_interface(interface.index));
    if (counts.received == 0 && counts.corrupt != 0)
        throw Error(EPROTO, "{} answers, but not as a sockperf server does; check the port", peer);
    throw Error(ETIMEDOUT,
                "{} {}; check that `afxdp-pingpong server` runs there on that port, and that no "
                "firewall or smaller MTU is in the way",
                peer, counts.received == 0 ? "does not answer" : "stopped answering");
}

} // namespace wirelat
