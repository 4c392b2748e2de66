// SPDX-License-Identifier: MIT
#include "user/measure/cpu_list.hpp"

#include "user/measure/units.hpp"
#include "user/system/error.hpp"
#include "user/system/text.hpp"

#include <ranges>

namespace wirelat {
namespace {

constexpr size_t last_cpu = CpuSet().size() - 1;
constexpr std::string_view hex_digits = "0123456789abcdef";

} // namespace

std::vector<unsigned> parse_cpu_list(std::string_view text)
{
    std::vector<unsigned> cpus;
    CpuSet seen;
    for (const std::string_view item : split_list(text)) {
        const size_t dash = item.find('-', 1);
        const unsigned first = parse_count(item.substr(0, dash), 0, last_cpu);
        const unsigned last = dash == std::string_view::npos
                                  ? first
                                  : parse_count(item.substr(dash + 1), first, last_cpu);
        for (unsigned cpu = first; cpu <= last; cpu++) {
            if (seen[cpu])
                throw Error(EINVAL, "CPU {} is named twice; name each once", cpu);
            seen.set(cpu);
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

std::optional<CpuSet> read_cpu_list(std::string_view text)
{
    try {
        return text.empty() || text == "(null)" ? CpuSet() : to_set(parse_cpu_list(text));
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<CpuSet> read_cpu_mask(std::string_view text)
{
    CpuSet cpus;
    for (const char digit : text) {
        if (digit != ',' && hex_digits.find(digit) == std::string_view::npos)
            return std::nullopt;
        if (digit != ',')
            cpus = cpus << 4 | CpuSet(hex_digits.find(digit));
    }
    return cpus;
}

std::string cpu_list_text(const CpuSet& cpus)
{
    std::string text;
    for (size_t cpu = 0; cpu <= last_cpu; cpu++) {
        const bool follows = cpu != 0 && cpus[cpu - 1];
        if (cpus[cpu] && !follows)
            text += fmt::format("{}{}", text.empty() ? "" : ",", cpu);
        else if (cpus[cpu] && (cpu == last_cpu || !cpus[cpu + 1]))
            text += fmt::format("-{}", cpu);
    }
    return text;
}

std::string cpu_mask_text(const CpuSet& cpus, std::string pattern)
{
    CpuSet left = cpus;
    for (char& digit : std::views::reverse(pattern)) {
        if (digit == ',')
            continue;
        digit = hex_digits[(left & CpuSet(0xf)).to_ulong()];
        left >>= 4;
    }
    return pattern;
}

CpuSet to_set(const std::vector<unsigned>& cpus)
{
    CpuSet set;
    for (const unsigned cpu : cpus)
        set.set(cpu);
    return set;
}

std::vector<unsigned> members(const CpuSet& cpus)
{
    std::vector<unsigned> list;
    for (unsigned cpu = 0; cpu <= last_cpu; cpu++)
        if (cpus[cpu])
            list.push_back(cpu);
    return list;
}

} // namespace wirelat
