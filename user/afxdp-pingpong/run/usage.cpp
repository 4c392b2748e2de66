// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/run/usage.hpp"

#include <algorithm>
#include <bit>

namespace wirelat {

std::string find_conflict(std::string_view command, const Options& options)
{
    const EngineOptions& engine = options.common.engine;
    const TrafficOptions& traffic = options.traffic;
    const StreamOptions& stream = options.stream;
    const bool tcp = engine.kind == EngineKind::tcp;
    const bool on_sockets = engine.is_on_sockets();
    const bool has_threads =
        command == "server" || command == "sink" || (command == "send" && stream.pcap.empty());
    const size_t points =
        std::max<size_t>(traffic.sizes.size(), 1) * std::max<size_t>(traffic.rates.size(), 1);
    const bool is_shaped =
        traffic.shape.poisson || traffic.shape.burst > 1 || options.ping.in_flight;
    const bool by_pps = options.sweep.goal == SweepOptions::Goal::pps;

    const std::initializer_list<std::pair<bool, const char*>> rules{
        {on_sockets && engine.plan.mode != WIRELAT_MODE_AUTO,
         "--mode is for AF_XDP; leave out either it or --engine udp"},
        {on_sockets && (engine.plan.needs_af_xdp() || options.loopback.preload),
         "--need-wakeup, --region, --frames, --shared-region, --ring and --preload are for AF_XDP; "
         "leave out either them or --engine"},
        {on_sockets && (command == "forward" || stream.verbatim),
         "whole frames need AF_XDP; leave out --engine"},
        {tcp && command == "loopback", "loopback times single frames; use --engine xsk or udp"},
        {tcp && !stream.pcap.empty(),
         "a capture is replayed as datagrams; use --engine xsk or udp"},
        {engine.kind == EngineKind::xdp && command != "server",
         "--engine xdp only answers requests; use it with `server`, and xsk here"},
        {engine.kind == EngineKind::xdp && options.server.delay != 0,
         "--engine xdp cannot wait; leave out either it or --delay"},
        {engine.kind == EngineKind::xdp && engine.plan.mode == WIRELAT_MODE_ZERO_COPY,
         "--engine xdp answers before AF_XDP sees a frame; leave out --mode"},
        {!std::has_single_bit(engine.plan.rx_ring_size()),
         "--ring must be a power of two, as in 4096"},
        {!has_threads && options.common.cpus.size() > 1,
         "this runs in one thread; give --cpu one CPU"},
        {command == "send" && !traffic.peer && !stream.verbatim,
         "send has no default destination; give the sink's address"},
        {traffic.peer && stream.verbatim,
         "--verbatim keeps the captured addresses; leave out either it or ADDR"},
        {stream.find_max && traffic.peer && is_multicast(*traffic.peer),
         "--find-max asks one sink what it received; give its own address"},
        {stream.flat_out && command != "send",
         "round trips need a rate to count from; give one, as in 100k"},
        {is_shaped && traffic.rates.empty() && !stream.find_max,
         "--poisson, --burst and --in-flight need a --rate"},
        {by_pps && !traffic.rates.empty(), "--by pps sends flat out; leave out --rate"},
        {points > 256, "that is more than 256 steps; take fewer sizes or rates"},
        {points > 1 && (!options.ping.hdr.empty() || options.ping.breakdown),
         "--hdr and --breakdown describe one size at one rate; use --csv or --json with a sweep"},
    };
    for (const auto& [is_broken, remedy] : rules)
        if (is_broken)
            return remedy;
    return {};
}

} // namespace wirelat
