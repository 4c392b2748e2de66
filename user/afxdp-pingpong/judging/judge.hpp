// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/judging/saved.hpp"
#include "user/measure/confidence.hpp"

#include <optional>

namespace wirelat {

enum class Outcome : uint8_t { none, better, worse };

inline const char* name_of(Outcome change)
{
    if (change == Outcome::none)
        return "same";
    return change == Outcome::better ? "better" : "worse";
}

struct Judgement {
    double before;
    double after;
    std::optional<Estimate> ratio;
    Outcome change;
};

/// Takes one figure from each run of either side. A change counts if chance does not explain it,
/// and it is at least `threshold` of the earlier figure.
Judgement judge(std::span<const Figure> before, std::span<const Figure> after, double threshold);

} // namespace wirelat
