// SPDX-License-Identifier: MIT
#include "trace/report/findings.hpp"
#include "user/measure/distribution.hpp"

#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

Json end_json(const Endpoint& endpoint, const Flow* flow)
{
    Json json{{"address", to_text(endpoint.address)}, {"port", endpoint.port}};
    if (flow != nullptr)
        json.update({{"pid", flow->pid}, {"process", flow->process}, {"af_xdp", flow->af_xdp}});
    return json;
}

Json reasons_json(const UnmatchedCounts& counts)
{
    Json json;
    for (size_t reason = 0; reason < counts.size(); reason++)
        json[unmatched_reasons[reason].name] = counts[reason];
    return json;
}

Json stamps_json(const StampSummary& doorbells, const StampSummary& interrupts)
{
    Json json;
    for (const auto& [key, stamps] :
         {std::pair("doorbell", &doorbells), std::pair("interrupt", &interrupts)}) {
        for (size_t quality = 0; quality < quality_names.size(); quality++)
            json[key][quality_names[quality]] = stamps->by_quality[quality];
        json[key]["uncertainty_ns"] = distribution_json(stamps->uncertainty);
    }
    return json;
}

Json outline_json(const Outline& outline)
{
    Json json;
    for (size_t index = 0; index < outline.size(); index++) {
        Json& around = json[explained_percentiles[index].key];
        for (size_t stage = 0; stage < stages.size(); stage++)
            around[stage_key(stage)] = outline[index].in_stage[stage];
        around["total"] = outline[index].total();
    }
    return json;
}

Json change_json(const Change& change)
{
    Outline difference;
    std::ranges::transform(change.after, change.before, difference.begin(), std::minus{});
    return {{"count", change.trips_before},
            {"around_ns", outline_json(change.before)},
            {"change_ns", outline_json(difference)}};
}

Json culprit_json(const std::string& culprit)
{
    return culprit.empty() ? Json() : Json(culprit);
}

Json peaks_json(const TwoPeaks& peaks)
{
    Json json{{"faster", {{"time_ns", peaks.faster.time}, {"share", peaks.faster.share}}},
              {"slower", {{"time_ns", peaks.slower.time}, {"share", peaks.slower.share}}},
              {"stage", stage_key(largest_stage(peaks.extra))},
              {"separated_by", Json::array()}};
    for (const Separator& separator : peaks.separators)
        if (Json& keys = json["separated_by"]; std::ranges::count(keys, Json(separator.key)) == 0)
            keys.push_back(separator.key);
    return json;
}

Json verdict_json(const Verdict& verdict)
{
    const auto stage_json = [](std::optional<size_t> stage) {
        return stage ? Json(stage_key(*stage)) : Json();
    };
    Json json{{"text", verdict.paragraphs},
              {"median_stage", stage_json(verdict.median_stage)},
              {"tail_stage", stage_json(verdict.tail_stage)},
              {"peaks", verdict.peaks ? peaks_json(*verdict.peaks) : Json()},
              {"causes", Json::array()}};
    for (const auto& [blame, harm, share, delay, unused] : verdict.charges)
        json["causes"].push_back(
            {{"cause", words_for(blame.fault).key},
             {"host", blame.host ? Json(role_names[static_cast<size_t>(*blame.host)]) : Json()},
             {"culprit", culprit_json(blame.culprit)},
             {"harms", harm_names[static_cast<size_t>(harm)]},
             {"share", share},
             {"delay_ns", harm == Harm::loss ? Json() : Json(delay)}});
    return json;
}

Json slow_messages_json(const std::vector<SlowGroup>& groups)
{
    Json json = Json::array();
    for (const SlowGroup& group : groups)
        json.push_back({{"host", role_names[static_cast<size_t>(group.host)]},
                        {"cause", reason_for(group.cause).name},
                        {"culprit", culprit_json(group.culprit)},
                        {"messages", group.messages},
                        {"time_ns", group.time},
                        {"longest_ns", group.longest}});
    return json;
}

void add_round_trips(Json& json, const RoundTrips& trips)
{
    json["exchanges"] = trips.count;
    json["unmatched"] = sum_of(trips.unmatched);
    json["unmatched_by_reason"] = reasons_json(trips.unmatched);
    for (size_t segment = 0; segment < segment_names.size(); segment++)
        json["segments_ns"][segment_names[segment]] = distribution_json(trips.by_segment[segment]);
    json["segments_ns"]["total"] = distribution_json(trips.total);
    for (size_t leg = 0; leg < legs.size(); leg++)
        json["legs_ns"][legs[leg].name] = distribution_json(trips.by_leg[leg]);
    for (size_t stage = 0; stage < stages.size(); stage++)
        json["stages_ns"][stage_key(stage)] = distribution_json(trips.by_stage[stage]);

    json["around_ns"] = outline_json(outline_of(trips));
    json["stamps"] = stamps_json(trips.doorbells, trips.interrupts);
}

Json direction_json(const OneWay& way)
{
    Json json{{"messages", way.count}};
    for (size_t stage = 0; stage < send_stages.size(); stage++)
        json["stages_ns"][send_stages[stage].name] = distribution_json(way.sending[stage]);
    json["stages_ns"]["fabric"] = distribution_json(way.fabric);
    for (size_t stage = 0; stage < receive_stages.size(); stage++)
        json["stages_ns"][receive_stages[stage].name] = distribution_json(way.receiving[stage]);
    json["total_ns"] = distribution_json(way.total);
    json["error_ns"] = distribution_json(way.error);
    json["stamps"] = stamps_json(way.doorbells, way.interrupts);
    return json;
}

Json recording_json(const RecordingReader& recording)
{
    const Session& session = recording.session();
    Json json{{"file", recording.label()},
              {"host", session.host},
              {"kernel", session.kernel},
              {"complete", session.complete && !recording.is_damaged()},
              {"left_out", recording.accounts().gaps},
              {"drops", Json::array()}};
    for (const auto& [kind, packets] : recording.accounts().drops)
        json["drops"].push_back({{"reason", kind.reason},
                                 {"protocol", kind.protocol},
                                 {"source", kind.source},
                                 {"destination", kind.destination},
                                 {"port", kind.port},
                                 {"packets", packets}});
    return json;
}

} // namespace

std::string findings_json(const Findings& findings)
{
    const Breakdown& breakdown = findings.breakdown;
    Json json{{"schema", json_schema},
              {"view", view_names[static_cast<size_t>(findings.subject.view)]},
              {"sample", breakdown.sparsest_sample},
              {"verdict", verdict_json(findings.verdict)}};
    add_round_trips(json, breakdown.round_trips);

    json["one_way"] = {{"messages", breakdown.messages()},
                       {"unmatched", sum_of(findings.unmatched_messages)},
                       {"unmatched_by_reason", reasons_json(findings.unmatched_messages)}};
    for (size_t direction = 0; direction < direction_names.size(); direction++)
        json["one_way"][direction_names[direction]] = direction_json(breakdown.one_way[direction]);
    json["other_messages"] = findings.other_messages;
    json["slow_messages"] = slow_messages_json(findings.evidence.slow_groups);
    json["baseline"] = findings.change ? change_json(*findings.change) : Json();

    json["clocks"] = Json::array();
    json["flows"] = Json::array();
    for (const ClockComparison& clock : findings.clocks)
        json["clocks"].push_back(
            {{"from", findings.evidence.recordings[clock.from].label()},
             {"to", findings.evidence.recordings[clock.to].label()},
             {"offset_ns", clock.offset.value},
             {"error_ns", clock.offset.error},
             {"drift_ppm", clock.drift_ppm ? Json(*clock.drift_ppm) : Json()}});
    for (const Dialogue& dialogue : findings.evidence.dialogues)
        json["flows"].push_back({{"protocol", dialogue.is_tcp ? "tcp" : "udp"},
                                 {"client", end_json(dialogue.client, dialogue.client_flow)},
                                 {"server", end_json(dialogue.server, dialogue.server_flow)},
                                 {"exchanges", dialogue.exchanges},
                                 {"messages", dialogue.messages}});
    for (const RecordingReader& recording : findings.evidence.recordings)
        json["recordings"].push_back(recording_json(recording));
    return json_text(json);
}

} // namespace wirelat
