// SPDX-License-Identifier: MIT
// Option values that stand for several.
#pragma once

#include "user/afxdp-pingpong/traffic/sockperf.hpp"
#include "user/measure/cpu_list.hpp"
#include "user/measure/units.hpp"

#include <vector>

namespace wirelat {

// These read "64,512,1400", "64..1400", which doubles, and "100..1400:100", which adds.
std::vector<sockperf::Sizes> parse_size_list(std::string_view text);
std::vector<Rate> parse_rate_list(std::string_view text);

} // namespace wirelat
