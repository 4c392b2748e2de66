// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wirelat {

std::string_view trim(std::string_view text);

/// For ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

/// Escapes control characters and bytes that are not UTF-8, so that a name cannot drive the
/// terminal or spoil a file.
std::string printable(std::string_view text);

/// The trimmed items between commas. Throws if there is none.
std::vector<std::string_view> split_list(std::string_view text);

/// Quoted where need be, so that bash takes it as one word.
std::string shell_word(const std::string& word);

} // namespace wirelat
