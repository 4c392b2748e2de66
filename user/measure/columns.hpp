// SPDX-License-Identifier: MIT
// UTF-8 text in the columns of a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wirelat {

size_t display_width(std::string_view text);

enum class Keep : uint8_t { start, end };

/// In exactly `width` columns, which must be at least one. A tilde stands for what is cut off.
std::string fit(std::string_view text, size_t width, Keep keep = Keep::start);

} // namespace wirelat
