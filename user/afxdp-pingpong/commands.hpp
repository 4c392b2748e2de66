// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/engine.hpp"
#include "user/afxdp-pingpong/sockperf.hpp"

namespace wirelat {

/// No wait is longer, so that a spinning loop notices Ctrl-C.
constexpr Nanos signal_check_interval = 100 * millisecond;

struct CommonOptions {
    EngineOptions engine;
    uint16_t port = 11111;
    std::optional<unsigned> cpu;
    std::optional<Nanos> time_limit;
    bool json = false;
};

struct ServerOptions {
    Nanos delay = 0;
};

struct PingOptions {
    Address peer{};
    sockperf::Sizes sizes{18, 18}; ///< fills the smallest Ethernet frame
    std::optional<uint64_t> count;
    std::optional<uint64_t> warm_up;
    Nanos timeout = second;
};

void run_server(const CommonOptions& common, const ServerOptions& options);
void run_ping(const CommonOptions& common, const PingOptions& options);

} // namespace wirelat
