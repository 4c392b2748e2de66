// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

namespace wirelat {

std::string_view trim(std::string_view text);

/// For ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

/// Escapes control characters, so that a name cannot drive the terminal.
std::string printable(std::string_view text);

} // namespace wirelat
