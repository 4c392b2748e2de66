// SPDX-License-Identifier: MIT
// HTML and SVG in which only our own literals can be tags.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace wirelat {

class Markup {
public:
    /// Appends `pattern`, filled in as by fmt::format. Every argument that is text is escaped, for
    /// an element or a quoted attribute. Markup goes in as it is.
    template <typename... Values>
    Markup&
    add(fmt::format_string<std::conditional_t<std::is_arithmetic_v<Values>, Values, std::string>...>
            pattern,
        const Values&... values)
    {
        text_ += fmt::format(pattern, filling(values)...);
        return *this;
    }

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    static std::string filling(std::string_view text);
    static std::string filling(const Markup& markup) { return markup.text_; }

    template <typename Number>
        requires std::is_arithmetic_v<Number>
    static Number filling(Number number)
    {
        static_assert(!std::is_same_v<Number, char>, "a character is text");
        return number;
    }

    std::string text_;
};

} // namespace wirelat
