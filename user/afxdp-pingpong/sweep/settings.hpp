// SPDX-License-Identifier: MIT
// The settings that a sweep tries.
#pragma once

#include "user/afxdp-pingpong/run/options.hpp"

#include <functional>

namespace wirelat {

/// Ways to change a set of options, of which one is to be chosen.
using Dimension = std::vector<std::function<void(CommonOptions&)>>;

/// Those that this NIC has, the weightiest first. What the user has set is not varied.
std::vector<Dimension> dimensions_for(const Options& options, const Interface& interface);

/// The flags that give these settings.
std::string flags_for(const CommonOptions& common);

/// The whole command, ready for a shell.
std::string command_for(const Options& options, const CommonOptions& common);

} // namespace wirelat
