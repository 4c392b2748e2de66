// SPDX-License-Identifier: MIT
#include "trace/store/gaps_text.hpp"

#include "user/measure/units.hpp"
#include "user/system/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace wirelat {

std::string counted_line(uint64_t count, std::string_view what)
{
    return count == 0 ? "" : fmt::format("{:>11}  {}\n", format_count(count), what);
}

std::string describe_accounts(const Accounts& accounts)
{
    std::string text;
    for (const auto& [name, count] : accounts.gaps) {
        const auto* reason = std::ranges::find(gap::all, name, &Reason::name);
        text += counted_line(count, reason == gap::all.end() ? printable(name) : reason->meaning);
    }

    constexpr size_t most_listed = 10;
    std::vector<std::pair<DropKind, uint64_t>> drops(accounts.drops.begin(), accounts.drops.end());
    std::ranges::sort(drops, std::greater{}, &std::pair<DropKind, uint64_t>::second);
    uint64_t unlisted = 0;
    for (size_t index = 0; index < drops.size(); index++) {
        const auto& [kind, packets] = drops[index];
        if (index < most_listed)
            text += counted_line(
                packets,
                printable(fmt::format("dropped by the kernel: {}, {} {} -> {} port {}", kind.reason,
                                      kind.protocol, kind.source, kind.destination, kind.port)));
        else
            unlisted += packets;
    }
    return text + counted_line(unlisted, "dropped by the kernel in other ways");
}

} // namespace wirelat
