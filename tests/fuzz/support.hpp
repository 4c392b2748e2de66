// SPDX-License-Identifier: MIT
// A target may refuse its input with an Error. Any other exception is a finding.
#pragma once

#include "user/system/error.hpp"
#include "user/system/text.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>

namespace wirelat {

/// The fuzzer's bytes as a series of choices. Past their end, all are zero.
class Input {
public:
    Input(const uint8_t* data, size_t size) : left_(data, size) {}

    [[nodiscard]] bool is_spent() const { return left_.empty(); }

    std::string text(size_t most = SIZE_MAX)
    {
        const auto taken = left_.first(std::min(most, left_.size()));
        left_ = left_.subspan(taken.size());
        return {taken.begin(), taken.end()};
    }

    template <typename Number>
    Number take()
    {
        Number number{};
        const std::string taken = text(sizeof number);
        std::memcpy(&number, taken.data(), taken.size());
        return number;
    }

    size_t below(size_t count)
    {
        return (count <= 256 ? take<uint8_t>() : take<uint32_t>()) % count;
    }

    auto& among(auto& choices) { return choices[below(std::size(choices))]; }

    /// As likely to be near any power of two as any other, and as likely negative.
    int64_t integer()
    {
        const uint64_t size = (uint64_t{1} << below(64)) + take<int8_t>();
        return static_cast<int64_t>(below(2) == 0 ? size : -size);
    }

private:
    std::span<const uint8_t> left_;
};

inline void expect(bool holds, const char* what)
{
    if (!holds)
        throw std::logic_error(fmt::format("expected that {}", what));
}

inline void refusing_cleanly(const auto& work)
{
    try {
        work();
    } catch (const Error& error) {
        std::string message = error.what();
        std::erase(message, '\n');
        expect(printable(message) == message, "an error is safe to print");
    }
}

/// Writes a file in the temporary folder, which scripts/fuzz removes, and returns its path.
inline std::string scratch_file(std::string_view name, std::string_view content)
{
    const std::string path =
        std::filesystem::temp_directory_path() / fmt::format("wirelat-{}-{}", getpid(), name);
    std::ofstream(path) << content;
    return path;
}

/// Overwrites a few of a file's bytes, and may cut it short.
inline void damage(std::string& content, Input& input)
{
    for (size_t edits = input.below(8); edits != 0 && !content.empty(); edits--)
        input.among(content) = input.take<char>();
    if (input.below(4) == 1)
        content.resize(input.below(content.size() + 1));
}

} // namespace wirelat
