// SPDX-License-Identifier: MIT
// The small files of sysfs and procfs. Each read gives nothing if the file cannot be read.
#pragma once

#include <fcntl.h>

#include <optional>
#include <string>
#include <string_view>

namespace wirelat {

std::optional<std::string> read_file(const std::string& path, int folder = AT_FDCWD);

/// Trimmed.
std::optional<std::string> read_value(const std::string& path, int folder = AT_FDCWD);

/// The rest of the first line that starts with `prefix`. It reads no further.
std::optional<std::string> read_line_after(std::string_view prefix, const std::string& path);

/// Writes the value and a newline to a file that exists. On false, errno says why not.
bool write_value(const std::string& path, std::string_view value, int folder = AT_FDCWD);

} // namespace wirelat
