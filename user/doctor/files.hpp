// SPDX-License-Identifier: MIT
#pragma once

#include "user/measure/cpu_list.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace wirelat {

/// /sys and /proc, or a copy of them beneath another root. Paths are given as on the host.
class Files {
public:
    explicit Files(std::string root = {}) : root_(std::move(root)) {}

    [[nodiscard]] bool is_live() const { return root_.empty(); }
    [[nodiscard]] bool has(const std::string& path) const;

    /// Even for root.
    [[nodiscard]] bool is_read_only(const std::string& path) const;

    // These give nothing if the file cannot be read, or does not hold such a thing.
    [[nodiscard]] std::optional<std::string> text(const std::string& path) const;
    [[nodiscard]] std::optional<int64_t> number(const std::string& path) const;
    [[nodiscard]] std::optional<CpuSet> cpus(const std::string& path) const;
    [[nodiscard]] std::optional<std::string> resolve(const std::string& path) const;

    /// As many as this user may read.
    [[nodiscard]] std::vector<uint8_t> bytes(const std::string& path) const;

    [[nodiscard]] std::vector<std::string> names(const std::string& path) const;

    /// The names in a folder that begin with `prefix` and then a digit, in order of number.
    [[nodiscard]] std::vector<std::string> numbered(const std::string& path,
                                                    std::string_view prefix = {}) const;

private:
    std::string root_;
};

/// The decimal or 0x number that `text` begins with.
std::optional<int64_t> leading_number(std::string_view text);

} // namespace wirelat
