// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

namespace wirelat {

std::string_view trim(std::string_view text);

/// For ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

/// Escapes control characters and bytes that are not UTF-8, so that a name cannot drive the
/// terminal or spoil a file.
std::string printable(std::string_view text);

} // namespace wirelat
