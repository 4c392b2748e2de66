// SPDX-License-Identifier: MIT
#include "trace/report/findings.hpp"
#include "user/measure/distribution.hpp"

#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

std::string key_of(const Stage& stage)
{
    return std::string(stage.host) + stage.what.name;
}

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
        json["stages_ns"][key_of(stages[stage])] = distribution_json(trips.by_stage[stage]);

    for (const ExplainedPercentile& percentile : explained_percentiles) {
        const RoundTrip mean = trips.around(percentile);
        Json& around = json["around_ns"][percentile.key];
        for (size_t stage = 0; stage < stages.size(); stage++)
            around[key_of(stages[stage])] = mean.in_stage[stage];
        around["total"] = mean.total();
    }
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
              {"view", view_names[static_cast<size_t>(findings.view)]},
              {"sample", breakdown.sparsest_sample}};
    add_round_trips(json, breakdown.round_trips);

    json["one_way"] = {{"messages", breakdown.messages()},
                       {"unmatched", sum_of(findings.unmatched_messages)},
                       {"unmatched_by_reason", reasons_json(findings.unmatched_messages)}};
    for (size_t direction = 0; direction < direction_names.size(); direction++)
        json["one_way"][direction_names[direction]] = direction_json(breakdown.one_way[direction]);
    json["other_messages"] = findings.other_messages;

    json["clocks"] = Json::array();
    json["flows"] = Json::array();
    for (const ClockComparison& clock : findings.clocks)
        json["clocks"].push_back(
            {{"from", findings.recordings[clock.from].label()},
             {"to", findings.recordings[clock.to].label()},
             {"offset_ns", clock.offset.value},
             {"error_ns", clock.offset.error},
             {"drift_ppm", clock.drift_ppm ? Json(*clock.drift_ppm) : Json()}});
    for (const Dialogue& dialogue : findings.dialogues)
        json["flows"].push_back({{"protocol", dialogue.is_tcp ? "tcp" : "udp"},
                                 {"client", end_json(dialogue.client, dialogue.client_flow)},
                                 {"server", end_json(dialogue.server, dialogue.server_flow)},
                                 {"exchanges", dialogue.exchanges},
                                 {"messages", dialogue.messages}});
    for (const RecordingReader& recording : findings.recordings)
        json["recordings"].push_back(recording_json(recording));
    return json_text(json);
}

} // namespace wirelat
