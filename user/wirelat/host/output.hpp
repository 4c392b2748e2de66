// SPDX-License-Identifier: MIT
#pragma once

#include "user/doctor/doctor.hpp"

namespace wirelat {

/// One setting of a plan, or of what was done.
struct Step {
    std::string finding; ///< its id; empty in an undo
    Remedy remedy;
    std::string old;
    std::string refusal; ///< why the kernel kept it as it was
};

struct Tuning {
    enum class Action : uint8_t { plan, apply, undo };

    Action action;
    std::vector<Step> steps;
    std::vector<std::pair<std::string, std::string>> saved; ///< see Finding::saved
    std::vector<Finding> left;                              ///< faults that are not tune's to mend
};

void print_findings(const std::vector<Finding>& findings, bool as_json, bool all);
void print_tuning(const Tuning& tuning, bool as_json);

} // namespace wirelat
