// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/spin_time.hpp"

#include <string>
#include <vector>

namespace wirelat {

struct RunOptions {
    std::string interface; ///< empty for the only one there is
    std::string user;
    Nanos spin_time = spin_time_for(WIRELAT_WAIT_AUTO);
    bool ignores_firewall = false;
    bool prints_counts = false;
    std::string json_path;
    std::vector<std::string> command;
};

} // namespace wirelat
