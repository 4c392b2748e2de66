// SPDX-License-Identifier: MIT
// What the command line says.
#pragma once

#include "user/afxdp-pingpong/engines/engine.hpp"
#include "user/afxdp-pingpong/traffic/schedule.hpp"
#include "user/afxdp-pingpong/traffic/sockperf.hpp"
#include "user/measure/units.hpp"

namespace wirelat {

/// No wait is longer, so that a spinning loop notices Ctrl-C.
constexpr Nanos signal_check_interval = 100 * millisecond;

/// Fills the smallest Ethernet frame.
constexpr sockperf::Sizes default_sizes{18, 18};

template <typename Value>
using Choices = std::vector<std::pair<std::string, Value>>;

inline Choices<EngineKind> engine_names()
{
    return {{"auto", EngineKind::automatic},
            {"xsk", EngineKind::xsk},
            {"udp", EngineKind::udp},
            {"tcp", EngineKind::tcp},
            {"xdp", EngineKind::xdp}};
}

inline Choices<wirelat_mode> mode_names()
{
    return {{"auto", WIRELAT_MODE_AUTO},
            {"zero-copy", WIRELAT_MODE_ZERO_COPY},
            {"copy", WIRELAT_MODE_COPY}};
}

inline Choices<wirelat_wait> wait_names()
{
    return {{"auto", WIRELAT_WAIT_AUTO},
            {"spin", WIRELAT_WAIT_SPIN},
            {"busy-poll", WIRELAT_WAIT_BUSY_POLL},
            {"sleep", WIRELAT_WAIT_SLEEP}};
}

/// The NIC's settings for the length of a run.
struct NicOptions {
    std::optional<uint32_t> rx_usecs;
    std::optional<Nanos> irq_deferral;
};

struct CommonOptions {
    EngineOptions engine{.plan = {.memory = {.near_nic = true, .huge_pages = true}}};
    NicOptions nic;
    std::vector<unsigned> cpus;
    std::optional<uint32_t> threads;
    uint16_t port = 11111;
    std::optional<Nanos> time_limit;
    bool json = false;
    std::string html;

    [[nodiscard]] uint32_t thread_count() const
    {
        return threads.value_or(std::max<size_t>(cpus.size(), 1));
    }
};

/// What a client sends, and when.
struct TrafficOptions {
    std::optional<Address> peer;
    std::vector<sockperf::Sizes> sizes; ///< more than one is a sweep, as with rates
    std::vector<Rate> rates;
    Load shape; ///< the load, but for its rate
    std::optional<uint64_t> count;
};

struct ServerOptions {
    Nanos delay = 0;
};

struct PingOptions {
    std::optional<uint64_t> warm_up;
    Nanos timeout = second;
    std::optional<uint64_t> in_flight;
    std::string csv;
    std::string hdr;
    bool breakdown = false;
    std::string recording;
};

struct LoopbackOptions {
    std::string to;
    bool preload = false;
    bool copy = false;
};

struct ForwardOptions {
    std::string to;
    Nanos delay = 0;
};

struct StreamOptions {
    Nanos interval = second;
    std::optional<uint32_t> flows;
    bool flat_out = false;
    bool forever = false;
    bool find_max = false;
    std::string pcap;
    bool verbatim = false;
};

struct SweepOptions {
    enum class Goal : uint8_t { p50, p99, p999, pps };

    Goal goal = Goal::p50;
    uint32_t rounds = 7;
};

struct CompareOptions {
    std::vector<std::string> before;
    std::vector<std::string> after;
    double threshold = 0.05;
};

struct Options {
    CommonOptions common;
    TrafficOptions traffic;
    ServerOptions server;
    PingOptions ping;
    LoopbackOptions loopback;
    ForwardOptions forward;
    StreamOptions stream;
    SweepOptions sweep;
    CompareOptions compare;
};

} // namespace wirelat
