// SPDX-License-Identifier: MIT
// What the live view shows: a row for each way of each flow.
#pragma once

#include "trace/collect/timings.hpp"

#include <deque>
#include <map>
#include <string>
#include <vector>

namespace wirelat {

/// A server's clients are one flow, and so are a client's connections to one server.
struct FlowName {
    std::string process; ///< safe to print, as is `container`
    std::string container;
    uint32_t pid = 0;
    uint16_t port = 0; ///< the server's; 0 for the flows that found no room
    bool is_tcp = false;
    std::string server; ///< its address; empty if this is the server
    bool sent = false;

    /// "tcp :6379" at the server, and "tcp 10.0.0.2:6379" at a client.
    [[nodiscard]] std::string endpoint() const;

    auto operator<=>(const FlowName&) const = default;
};

FlowName name_flow(const wl_tally_key& key, const std::string& container);

struct FlowRow {
    FlowName name;
    Timings timings;
    double rate = 0; ///< messages a second
    Nanos p50 = 0;
    Nanos p99 = 0;

    /// Each stage's share of the time, in parts that add up to `whole`.
    [[nodiscard]] std::array<size_t, WL_STAGES> shares(size_t whole) const;
};

enum class SortBy : uint8_t { p99, p50, rate, process, container, port };

inline constexpr std::array sort_names{"p99", "p50", "rate", "process", "container", "port"};

/// Figures fall and names rise.
void sort_rows(std::vector<FlowRow>& rows, SortBy column);

/// Keeps the latest few intervals.
class FlowTable {
public:
    FlowTable(size_t intervals, Nanos started) : kept_(intervals), open_{.began = started} {}

    void add(const FlowName& name, const wl_tally& tally) { open_.flows[name].add(tally); }
    void end_interval(Nanos time);

    [[nodiscard]] std::vector<FlowRow> rows() const;

private:
    struct Interval {
        Nanos began;
        std::map<FlowName, Timings> flows;
    };

    size_t kept_;
    Interval open_;
    std::deque<Interval> ended_;
};

} // namespace wirelat
