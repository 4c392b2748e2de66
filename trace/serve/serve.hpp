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

void run_serve(const ServeOptions& options);

} // namespace wirelat
