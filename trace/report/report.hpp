// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace wirelat {

struct ReportOptions {
    std::vector<std::string> files;
    bool json = false;
    bool csv = false;
};

void run_report(const ReportOptions& options);

} // namespace wirelat
