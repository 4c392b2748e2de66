// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

using HostSettings = std::vector<std::pair<std::string, std::string>>;

/// What bears on a result, by name. What cannot be read is left out. The governor is that of the
/// first worker's CPU, or of CPU 0 if none is pinned.
HostSettings read_host_settings(const Interface& interface, std::span<const unsigned> workers);

} // namespace wirelat
