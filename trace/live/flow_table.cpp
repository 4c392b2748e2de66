// SPDX-License-Identifier: MIT
#include "trace/live/flow_table.hpp"

#include "trace/collect/causes.hpp"
#include "user/system/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace wirelat {

std::string FlowName::endpoint() const
{
    if (port == 0)
        return "-";
    const bool is_ipv6 = server.find(':') != std::string::npos;
    return fmt::format("{} {}:{}", is_tcp ? "tcp" : "udp", is_ipv6 ? "[" + server + "]" : server,
                       port);
}

FlowName name_flow(const wl_tally_key& key, const std::string& container)
{
    if (key.port == 0)
        return {.process = "(others)", .sent = key.is_sent != 0};
    return {.process = printable(text_of(key.owner.process)),
            .container = printable(container),
            .pid = key.owner.pid,
            .port = key.port,
            .is_tcp = key.is_tcp != 0,
            .server = key.serves != 0 ? "" : to_text(key.server),
            .sent = key.is_sent != 0};
}

std::array<size_t, WL_STAGES> FlowRow::shares(size_t whole) const
{
    double total = 0;
    for (const Buckets& stage : timings.stages)
        total += static_cast<double>(stage.sum);

    // Rounding where each stage ends, and not its length, keeps the sum.
    std::array<size_t, WL_STAGES> parts{};
    double so_far = 0;
    for (size_t stage = 0, end = 0; stage < parts.size() && total != 0; stage++) {
        so_far += static_cast<double>(timings.stages[stage].sum);
        const size_t start =
            std::exchange(end, std::lround(so_far / total * static_cast<double>(whole)));
        parts[stage] = end - start;
    }
    return parts;
}

void sort_rows(std::vector<FlowRow>& rows, SortBy column)
{
    const auto rank = [column](const FlowRow& row) -> std::pair<double, std::string_view> {
        switch (column) {
        case SortBy::p99:
            return {-row.p99, ""};
        case SortBy::p50:
            return {-row.p50, ""};
        case SortBy::rate:
            return {-row.rate, ""};
        case SortBy::container:
            return {0, row.name.container};
        case SortBy::port:
            return {row.name.port, ""};
        default:
            return {};
        }
    };
    std::ranges::sort(rows, [&](const FlowRow& one, const FlowRow& other) {
        return rank(one) != rank(other) ? rank(one) < rank(other) : one.name < other.name;
    });
}

void FlowTable::end_interval(Nanos time)
{
    ended_.push_back(std::exchange(open_, {.began = time}));
    if (ended_.size() > kept_)
        ended_.pop_front();
}

std::vector<FlowRow> FlowTable::rows() const
{
    std::map<FlowName, size_t> places;
    std::vector<FlowRow> rows;
    for (const Interval& interval : ended_) {
        for (const auto& [name, timings] : interval.flows) {
            const auto [place, is_new] = places.try_emplace(name, rows.size());
            if (is_new)
                rows.push_back({.name = name});
            rows[place->second].timings.add(timings);
        }
    }
    for (FlowRow& row : rows) {
        const Buckets& total = row.timings.total;
        row.rate = static_cast<double>(total.count()) * second /
                   static_cast<double>(open_.began - ended_.front().began);
        row.p50 = total.quantile(0.5);
        row.p99 = total.quantile(0.99);
    }
    return rows;
}

} // namespace wirelat
