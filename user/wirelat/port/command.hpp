// SPDX-License-Identifier: MIT
#pragma once

#include <CLI/App.hpp>

namespace wirelat {

void add_port_command(CLI::App& program);

} // namespace wirelat
