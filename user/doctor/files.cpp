// SPDX-License-Identifier: MIT
#include "user/doctor/files.hpp"

#include "user/system/files.hpp"
#include "user/system/handles.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>

namespace wirelat {

namespace fs = std::filesystem;

std::optional<int64_t> leading_number(std::string_view text)
{
    const bool is_hex = text.starts_with("0x");
    int64_t number = 0;
    if (std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), number, is_hex ? 16 : 10).ec !=
        std::errc{})
        return std::nullopt;
    return number;
}

bool Files::has(const std::string& path) const
{
    return access((root_ + path).c_str(), F_OK) == 0;
}

bool Files::is_read_only(const std::string& path) const
{
    std::error_code ignored;
    return (fs::status(root_ + path, ignored).permissions() & fs::perms::owner_write) ==
           fs::perms::none;
}

std::optional<std::string> Files::text(const std::string& path) const
{
    return read_value(root_ + path);
}

std::optional<int64_t> Files::number(const std::string& path) const
{
    return leading_number(text(path).value_or(""));
}

std::optional<CpuSet> Files::cpus(const std::string& path) const
{
    const auto list = text(path);
    return list ? read_cpu_list(*list) : std::nullopt;
}

std::optional<std::string> Files::resolve(const std::string& path) const
{
    std::error_code failure;
    const std::string base = is_live() ? "" : fs::canonical(root_, failure).string();
    const std::string target = fs::canonical(root_ + path, failure);
    if (failure || !target.starts_with(base))
        return std::nullopt;
    return base == "/" ? target : target.substr(base.size());
}

std::vector<uint8_t> Files::bytes(const std::string& path) const
{
    std::vector<uint8_t> bytes(256);
    const Descriptor file(open((root_ + path).c_str(), O_RDONLY | O_CLOEXEC));
    bytes.resize(std::max<ssize_t>(file ? read(file.get(), bytes.data(), bytes.size()) : 0, 0));
    return bytes;
}

std::vector<std::string> Files::names(const std::string& path) const
{
    std::vector<std::string> found;
    std::error_code failure;
    for (fs::directory_iterator entry(root_ + path, failure); entry != fs::directory_iterator();
         entry.increment(failure))
        found.push_back(entry->path().filename());
    return found;
}

std::vector<std::string> Files::numbered(const std::string& path, std::string_view prefix) const
{
    std::vector<std::string> found = names(path);
    std::erase_if(found, [&](const std::string& name) {
        return !name.starts_with(prefix) || !leading_number(name.substr(prefix.size()));
    });
    std::ranges::sort(found, {}, [](const std::string& name) {
        return std::pair(name.size(), std::string_view(name));
    });
    return found;
}

} // namespace wirelat
