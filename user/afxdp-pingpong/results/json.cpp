// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/measure/distribution.hpp"

#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

template <typename Value>
Json or_null(const std::optional<Value>& value)
{
    return value ? Json(*value) : Json();
}

Json unless_zero(double value)
{
    return value > 0 ? Json(value) : Json();
}

Json line_share(double bits, double line_bits)
{
    return line_bits > 0 ? Json(bits / line_bits) : Json();
}

Json sizes_json(const sockperf::Sizes& sizes)
{
    return {{"min", sizes.least}, {"max", sizes.most}};
}

Json host_json(const HostSettings& settings)
{
    Json json = Json::object();
    for (const auto& [name, value] : settings)
        json[name] = value;
    return json;
}

/// `body`, between what every result begins and ends with.
std::string document(std::string_view command, const RunFacts& facts, const Json& body)
{
    Json json{{"schema", json_schema},
              {"command", command},
              {"mode", facts.engine.mode},
              {"busy_polling", facts.engine.busy_polling}};
    json.update(body);
    json["engine"] = facts.engine.description;
    json["cpus"] = facts.cpus;
    if (const auto& memory = facts.engine.memory)
        json["memory"] = {{"bytes", memory->size},
                          {"huge_pages", memory->placement.huge},
                          {"node", or_null(memory->placement.node)}};
    json["host"] = host_json(facts.host);
    json["findings"] = Json::array();
    for (const Finding& finding : facts.findings)
        json["findings"].push_back(
            {{"id", finding.id}, {"found", finding.found}, {"fix", finding.fix}});
    return json_text(json);
}

Json point_json(const LatencyPoint& point, bool one_way)
{
    const PingCounts& counts = point.counts;
    Json json{{"size", sizes_json(point.sizes)},
              {"sent", counts.sent},
              {"received", counts.received},
              {"lost", counts.lost()},
              {"duplicate", counts.duplicate},
              {"reordered", counts.reordered},
              {"corrupt", counts.corrupt},
              {one_way ? "one_way_ns" : "rtt_ns", distribution_json(point.times)},
              {"elapsed_ns", point.elapsed},
              {"slices_ns", {{"p50", point.slice_p50}, {"p99", point.slice_p99}}}};
    if (point.load.is_paced())
        json.update({{"rate", point.load.per_second},
                     {"arrivals", point.load.poisson ? "poisson" : "constant"},
                     {"burst", point.load.burst},
                     {"held_back", point.held_back},
                     {"unsent", point.unsent},
                     {"send_lag_ns", distribution_json(point.send_lag)}});
    return json;
}

Json interval_json(const Interval& interval, const StreamResult& result)
{
    const double wire_bits = interval.per_second(8 * interval.wire_bytes);
    Json json{{result.receives ? "received" : "sent", interval.messages - interval.duplicate},
              {"start_ns", interval.start},
              {"elapsed_ns", interval.length},
              {"payload_bytes", interval.payload_bytes},
              {"pps", interval.per_second(interval.messages)},
              {"payload_bps", interval.per_second(8 * interval.payload_bytes)},
              {"wire_bps", wire_bits},
              {"line_rate_share", line_share(wire_bits, result.line_bits)},
              {"cpu", interval.cpus(interval.cpu_time)},
              {"host_cpu", or_null(interval.host_cpus())},
              {"interrupts_per_second", or_null(interval.interrupts_per_second())},
              {"lost_at", {{"nic", interval.nic_drops}}}};
    if (result.receives) {
        json["lost_at"].update({{"ring", interval.ring_drops},
                                {"socket", interval.socket_drops},
                                {"elsewhere", interval.lost_elsewhere()}});
        json.update({{"lost", interval.lost},
                     {"duplicate", interval.duplicate},
                     {"reordered", interval.reordered},
                     {"unsequenced", interval.unsequenced}});
    }
    return json;
}

} // namespace

std::string as_json(const LatencyResult& result)
{
    Json body{{"points", Json::array()}};
    for (const LatencyPoint& point : result.points)
        body["points"].push_back(point_json(point, result.one_way));
    if (!result.is_sweep)
        body = Json(body["points"].at(0));
    if (!result.breakdown.empty())
        body["breakdown"] = Json::parse(result.breakdown);
    return document(result.one_way ? "loopback" : "ping", result.facts, body);
}

std::string as_json(const StreamResult& result)
{
    Json body = interval_json(result.total, result);
    body.erase("start_ns");
    if (result.receives)
        body["corrupt"] = result.facts.engine.bad_checksums;
    else
        body.update({{"rate", unless_zero(result.rate)},
                     {"lost_at", {{"socket", result.facts.engine.rejected}}}},
                    true);
    if (result.sizes)
        body["size"] = sizes_json(*result.sizes);
    body.update(
        {{"flows", result.flows}, {"by_thread", result.by_thread}, {"intervals", Json::array()}});
    for (const Interval& interval : result.intervals)
        body["intervals"].push_back(interval_json(interval, result));
    return document(result.receives ? "sink" : "send", result.facts, body);
}

std::string as_json(const SearchResult& result)
{
    const double bits = 8 * result.best * result.wire_bytes;
    Json body{{"size", sizes_json(result.sizes)},
              {"pps", result.best},
              {"wire_bps", bits},
              {"line_rate_share", line_share(bits, result.line_bits)},
              {"sender_limited", result.sender_limited},
              {"interrupted", result.interrupted},
              {"trials", Json::array()}};
    for (const Trial& trial : result.trials)
        body["trials"].push_back({{"rate", unless_zero(trial.rate)},
                                  {"sent", trial.sent},
                                  {"received", trial.received},
                                  {"elapsed_ns", trial.elapsed}});
    return document("find-max", result.facts, body);
}

std::string as_json(const SweepResult& result)
{
    Json json{
        {"schema", json_schema},         {"command", "sweep"},       {"by", result.goal},
        {"winner", result.command},      {"ranking", Json::array()}, {"left_out", Json::array()},
        {"host", host_json(result.host)}};
    for (const Candidate& candidate : result.ranking)
        json["ranking"].push_back({{"flags", candidate.flags},
                                   {"value", candidate.figure.value},
                                   {"low", candidate.figure.low()},
                                   {"high", candidate.figure.high()},
                                   {"finalist", candidate.is_finalist},
                                   {"as_good_as_winner", candidate.is_as_good}});
    for (const auto& [flags, reason] : result.left_out)
        json["left_out"].push_back({{"flags", flags}, {"reason", reason}});
    return json_text(json);
}

std::string as_json(const Comparison& result)
{
    Json json{{"schema", json_schema},
              {"command", "compare"},
              {"verdict", name_of(result.change())},
              {"figures", Json::array()},
              {"settings", Json::array()}};
    for (const auto& [name, kind, judgement] : result.figures) {
        Json& figure = json["figures"].emplace_back(Json{{"name", name},
                                                         {"before", judgement.before},
                                                         {"after", judgement.after},
                                                         {"verdict", name_of(judgement.change)}});
        if (const auto& ratio = judgement.ratio)
            figure.update(
                {{"ratio", ratio->value}, {"low", ratio->low()}, {"high", ratio->high()}});
    }
    for (const auto& [name, before, after] : result.settings)
        json["settings"].push_back({{"name", name}, {"before", before}, {"after", after}});
    return json_text(json);
}

std::string as_json(const ServerResult& result)
{
    return document("server", result.facts,
                    {{"answered", result.answered},
                     {"unanswered", result.unanswered},
                     {"one_way", result.one_way},
                     {"ignored", result.ignored}});
}

std::string as_json(const ForwardResult& result)
{
    Json json{{"schema", json_schema}, {"command", "forward"}, {"host", host_json(result.host)}};
    for (const Direction& way : result.directions)
        json["directions"].push_back({{"from", way.from},
                                      {"to", way.to},
                                      {"forwarded", way.forwarded},
                                      {"bytes", way.bytes},
                                      {"dropped", way.dropped}});
    return json_text(json);
}

} // namespace wirelat
