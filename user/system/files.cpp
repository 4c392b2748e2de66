// SPDX-License-Identifier: MIT
#include "user/system/files.hpp"

#include "user/system/handles.hpp"
#include "user/system/text.hpp"

#include <array>
#include <fstream>

namespace wirelat {

std::optional<std::string> read_file(const std::string& path, int folder)
{
    const Descriptor file(openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string text;
    std::array<char, 4096> piece; // NOLINT(*-member-init)
    constexpr size_t longest = size_t{1} << 20;
    ssize_t size = -1;
    while (file && text.size() < longest &&
           (size = read(file.get(), piece.data(), piece.size())) > 0)
        text.append(piece.data(), size);
    return size < 0 ? std::nullopt : std::optional<std::string>(std::move(text));
}

std::optional<std::string> read_value(const std::string& path, int folder)
{
    const auto text = read_file(path, folder);
    return text ? std::optional<std::string>(trim(*text)) : std::nullopt;
}

std::optional<std::string> read_line_after(std::string_view prefix, const std::string& path)
{
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);)
        if (line.starts_with(prefix))
            return line.substr(prefix.size());
    return std::nullopt;
}

bool write_value(const std::string& path, std::string_view value, int folder)
{
    const std::string line = std::string(value) + '\n';
    const Descriptor file(openat(folder, path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    return file && write(file.get(), line.data(), line.size()) >= 0;
}

} // namespace wirelat
