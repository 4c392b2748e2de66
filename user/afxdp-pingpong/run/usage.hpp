// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/run/options.hpp"

namespace wirelat {

/// Why a command's options do not go together, and what to do. Empty if they do.
std::string find_conflict(std::string_view command, const Options& options);

} // namespace wirelat
