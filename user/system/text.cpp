// SPDX-License-Identifier: MIT
#include "user/system/text.hpp"

#include <fmt/core.h>

namespace wirelat {

std::string_view trim(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text)
{
    std::string result(text);
    for (char& letter : result)
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    return result;
}

std::string printable(std::string_view text)
{
    std::string result;
    unsigned char previous = 0;
    for (const unsigned char byte : text) {
        // UTF-8 writes the C1 controls as 0xc2 and then 0x80 to 0x9f.
        if (previous == 0xc2 && byte >= 0x80 && byte <= 0x9f) {
            result.pop_back();
            result += fmt::format("\\u{:04x}", byte);
        } else if (byte < ' ' || byte == 0x7f) {
            result += fmt::format("\\x{:02x}", byte);
        } else {
            result += static_cast<char>(byte);
        }
        previous = byte;
    }
    return result;
}

} // namespace wirelat
