// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

namespace wirelat {

/// Reads "ADDRESS:PORT", or a port alone for loopback, and returns the former.
std::string parse_listen_address(std::string_view text);

} // namespace wirelat
