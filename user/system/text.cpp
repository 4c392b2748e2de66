// SPDX-License-Identifier: MIT
#include "user/system/text.hpp"

#include "user/system/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace wirelat {
namespace {

/// The bytes of the UTF-8 character that `text` starts with, or 0 if it starts with none.
size_t character_length(std::string_view text)
{
    const auto first = static_cast<unsigned char>(text[0]);
    const size_t length = std::countl_one(first);
    if (length == 0)
        return 1;
    if (length == 1 || length > std::min<size_t>(text.size(), 4))
        return 0;

    char32_t code = first & (0x7fU >> length);
    for (const unsigned char byte : text.substr(1, length - 1)) {
        if (std::countl_one(byte) != 1)
            return 0;
        code = code << 6 | (byte & 0x3fU);
    }
    constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
    const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length - 2] || code > 0x10ffff || is_surrogate ? 0 : length;
}

} // namespace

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
    while (!text.empty()) {
        const size_t length = character_length(text);
        const auto first = static_cast<unsigned char>(text[0]);
        // UTF-8 writes the C1 controls as 0xc2 and then 0x80 to 0x9f.
        if (length == 2 && first == 0xc2 && static_cast<unsigned char>(text[1]) <= 0x9f)
            result += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[1]));
        else if (length == 0 || first < ' ' || first == 0x7f)
            result += fmt::format("\\x{:02x}", first);
        else
            result += text.substr(0, length);
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result;
}

std::vector<std::string_view> split_list(std::string_view text)
{
    std::vector<std::string_view> items;
    for (size_t from = 0; from <= text.size();) {
        const size_t to = std::min(text.find(',', from), text.size());
        if (const auto item = trim(text.substr(from, to - from)); !item.empty())
            items.push_back(item);
        from = to + 1;
    }
    if (items.empty())
        throw Error(EINVAL, "the list is empty; write it as in 1,2");
    return items;
}

std::string shell_word(const std::string& word)
{
    const auto is_plain = [](unsigned char letter) {
        return (letter < 0x80 && std::isalnum(letter) != 0) ||
               std::string_view("._:-/,").find(letter) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, is_plain))
        return word;
    std::string quoted = "$'";
    for (const unsigned char letter : word)
        quoted += is_plain(letter) ? std::string(1, letter) : fmt::format("\\x{:02x}", letter);
    return quoted + "'";
}

} // namespace wirelat
