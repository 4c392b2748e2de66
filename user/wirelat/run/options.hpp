// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

#include <optional>
#include <string>
#include <vector>

namespace wirelat {

struct RunOptions {
    std::string interface; ///< empty for the only one there is
    std::string user;
    std::optional<Nanos> spin_time;
    bool ignores_firewall = false;
    bool prints_counts = false;
    std::string json_path;
    std::vector<std::string> command;
};

} // namespace wirelat
