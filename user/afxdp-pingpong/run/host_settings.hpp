// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

using HostSettings = std::vector<std::pair<std::string, std::string>>;

/// What bears on a result, by name. What cannot be read is left out.
HostSettings read_host_settings(const Interface& interface, unsigned cpu);

} // namespace wirelat
