// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/scope.hpp"
#include "user/system/clock.hpp"

#include <optional>

namespace wirelat {

struct ServeOptions {
    std::string listen = "127.0.0.1:9747";
    size_t max_flows = 50;
    std::optional<Nanos> slower_than;
    Filters filters;
};

/// Reads "ADDRESS:PORT", or a port alone for loopback, and returns the former.
std::string parse_listen_address(std::string_view text);

void run_serve(const ServeOptions& options);

} // namespace wirelat
