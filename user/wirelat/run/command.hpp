// SPDX-License-Identifier: MIT
#pragma once

#include "user/wirelat/run/options.hpp"

#include <CLI/App.hpp>

namespace wirelat {

/// For `wirelat run`, moves `--` and all after it to the command, where no parser can change them.
/// Returns how many words are left.
int set_command_aside(int argc, char** argv, RunOptions& options);

void add_run_command(CLI::App& program, RunOptions& options);

} // namespace wirelat
