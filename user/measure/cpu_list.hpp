// SPDX-License-Identifier: MIT
// Sets of CPUs, as people and the kernel write them.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

namespace wirelat {

using CpuSet = std::bitset<1024>;

/// Reads "2", "2,5" or "2-4,8", in the order given.
std::vector<unsigned> parse_cpu_list(std::string_view text);

// These read the kernel's own, which may be empty.
std::optional<CpuSet> read_cpu_list(std::string_view text);
std::optional<CpuSet> read_cpu_mask(std::string_view text);

/// As the kernel would print it.
std::string cpu_list_text(const CpuSet& cpus);

/// In hexadecimal, with the digits and commas of `pattern`.
std::string cpu_mask_text(const CpuSet& cpus, std::string pattern);

CpuSet to_set(const std::vector<unsigned>& cpus);
std::vector<unsigned> members(const CpuSet& cpus);

} // namespace wirelat
