// SPDX-License-Identifier: MIT
#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace wirelat {

/// A failure whose text says what failed, on what, and what to do.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    Error(int code, fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), code_(code)
    {
    }

    /// The nearest errno value.
    [[nodiscard]] int code() const { return code_; }

private:
    int code_;
};

inline std::string error_text(int code)
{
    return std::generic_category().message(code);
}

/// Returns `result`, or throws "cannot ACTION: REASON" from errno if it is negative.
template <typename Result>
Result check(Result result, std::string_view action)
{
    if (result < 0) {
        const int code = errno;
        throw Error(code, "cannot {}: {}", action, error_text(code));
    }
    return result;
}

} // namespace wirelat
