// SPDX-License-Identifier: MIT
#include "trace/report/gaps_text.hpp"

#include "user/measure/units.hpp"
#include "user/system/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wirelat {

std::string counted_line(uint64_t count, std::string_view what)
{
    return count == 0 ? "" : fmt::format("{:>11}  {}\n", format_count(count), what);
}

std::string describe_gaps(const Counters& counters)
{
    std::string text;
    for (const auto& [name, count] : counters) {
        const auto* reason = std::ranges::find(gap::all, name, &Reason::name);
        text += counted_line(count, reason == gap::all.end() ? printable(name) : reason->meaning);
    }
    return text;
}

} // namespace wirelat
