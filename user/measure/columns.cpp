// SPDX-License-Identifier: MIT
#include "user/measure/columns.hpp"

#include <fmt/core.h>

namespace wirelat {
namespace {

bool is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

std::string_view without_a_character(std::string_view text, Keep keep)
{
    if (keep == Keep::end) {
        do
            text.remove_prefix(1);
        while (!text.empty() && is_continuation(text.front()));
        return text;
    }
    while (text.size() > 1 && is_continuation(text.back()))
        text.remove_suffix(1);
    return text.substr(0, text.size() - 1);
}

} // namespace

size_t display_width(std::string_view text)
{
    // fmt pads by display width, and no character has more columns than bytes.
    const size_t padding = fmt::format("{:<{}}", text, text.size()).size() - text.size();
    return text.size() - padding;
}

std::string fit(std::string_view text, size_t width, Keep keep)
{
    if (display_width(text) <= width)
        return fmt::format("{:<{}}", text, width);
    while (display_width(text) >= width)
        text = without_a_character(text, keep);
    return fmt::format(
        "{:<{}}", keep == Keep::end ? "~" + std::string(text) : std::string(text) + "~", width);
}

} // namespace wirelat
