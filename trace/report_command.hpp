// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wirelat {

struct ReportOptions {
    std::vector<std::string> files;
    std::vector<std::string> baseline;
    bool json = false;
    bool csv = false;
    bool csv_messages = false;
    std::optional<std::string> html;
    std::optional<std::string> perfetto;
};

void run_report(const ReportOptions& options);

} // namespace wirelat
