// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace wirelat {

/// Prints the named interfaces, or without names every Ethernet interface.
void show_ports(const std::vector<std::string>& names, bool json);

} // namespace wirelat
