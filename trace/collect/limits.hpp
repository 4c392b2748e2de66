// SPDX-License-Identifier: MIT
// How long, and how many, messages may wait in the recorder for their next step.
#pragma once

#include "user/system/clock.hpp"

#include <cstddef>

namespace wirelat {

constexpr Nanos step_horizon = 10 * second;
constexpr size_t most_waiting = 200'000;

/// More than a TX ring holds, or one poll delivers.
constexpr size_t largest_batch = 4096;

} // namespace wirelat
