// SPDX-License-Identifier: MIT
#pragma once

namespace CLI {
class App;
}

namespace wirelat {

/// Adds the `report` subcommand.
void add_report(CLI::App& program);

} // namespace wirelat
