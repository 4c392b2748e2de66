// SPDX-License-Identifier: MIT
#pragma once

#include "user/doctor/doctor.hpp"

namespace wirelat {

struct HostOptions {
    Examination examination;
    bool json = false;
    bool all = false;
    bool apply = false;
    bool undo = false;
    std::vector<std::string> also; ///< the ids of findings that are mended only by name
};

void run_doctor(const HostOptions& options);
void run_tune(const HostOptions& options);

} // namespace wirelat
