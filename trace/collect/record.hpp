// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/scope.hpp"
#include "user/system/clock.hpp"

#include <optional>

namespace wirelat {

struct RecordOptions {
    std::string output;
    bool replace = false;
    std::optional<Nanos> time_limit;
    uint32_t sample = 1;
    Filters filters;
};

void run_record(const RecordOptions& options);

} // namespace wirelat
