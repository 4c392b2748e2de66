// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/latency/pinger.hpp"

namespace wirelat {

/// A plan for each size and rate that the options name.
std::vector<PingPlan> plan_points(const Options& options, const Rig& rig);

struct SeriesEnd {
    bool answering;
    PingCounts counts; ///< of the last point
};

/// Measures the points, and publishes the results, also those so far if it throws.
SeriesEnd run_series(const Options& options, std::span<const PingPlan> plans, const Rig& rig,
                     Engine& in, std::string subject);

} // namespace wirelat
