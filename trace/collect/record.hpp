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
    std::optional<uint32_t> sample; ///< none leaves it to a Governor
    uint64_t max_bytes = 1'000'000'000;
    std::optional<Nanos> slower_than;
    bool generic = false;
    Filters filters;
};

void run_record(const RecordOptions& options);

} // namespace wirelat
