// SPDX-License-Identifier: MIT
#include "user/page/markup.hpp"

#include "user/system/text.hpp"

namespace wirelat {

std::string Markup::filling(std::string_view text)
{
    constexpr std::string_view special = "&<>\"'";
    std::string escaped;
    for (const char letter : printable(text)) {
        if (special.find(letter) == std::string_view::npos)
            escaped += letter;
        else
            escaped += fmt::format("&#{};", int{letter});
    }
    return escaped;
}

} // namespace wirelat
