// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>

namespace wirelat {

/// Spreads every bit of `value` over the result. Recordings depend on it through --sample.
constexpr uint64_t scramble(uint64_t value)
{
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    for (int round = 0; round < 2; round++) {
        value = (value + 1) * golden_ratio;
        value ^= value >> 32;
    }
    return value;
}

} // namespace wirelat
