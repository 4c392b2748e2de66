// SPDX-License-Identifier: MIT
#include "trace/report/findings.hpp"
#include "user/measure/distribution.hpp"

#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

Json end_json(const Flow& flow)
{
    return {{"address", to_text(flow.local.address)},
            {"port", flow.local.port},
            {"pid", flow.pid},
            {"process", flow.process},
            {"af_xdp", flow.af_xdp}};
}

Json stamps_json(const StampSummary& stamps)
{
    Json json;
    for (size_t quality = 0; quality < quality_names.size(); quality++)
        json[quality_names[quality]] = stamps.by_quality[quality];
    json["uncertainty_ns"] = distribution_json(stamps.uncertainty);
    return json;
}

Json neighbourhood_json(const Neighbourhood& around)
{
    Json json{{"exchanges", around.exchanges}};
    for (size_t leg = 0; leg < legs.size(); leg++)
        json[legs[leg].name] = around.times[leg];
    json["total"] = around.total();
    return json;
}

Json recording_json(const RecordingReader& recording)
{
    const Session& session = recording.session();
    return {{"file", recording.label()},
            {"host", session.host},
            {"kernel", session.kernel},
            {"complete", session.complete},
            {"left_out", recording.counters()}};
}

} // namespace

std::string findings_json(const Findings& findings)
{
    const Breakdown& breakdown = findings.breakdown;
    Json json{{"schema", json_schema},
              {"exchanges", breakdown.total.count()},
              {"unmatched", findings.join.unmatched_total()},
              {"sample", findings.join.sample},
              {"one_sided_messages", findings.join.one_sided_messages}};

    for (size_t reason = 0; reason < unmatched_reasons.size(); reason++)
        json["unmatched_by_reason"][unmatched_reasons[reason].name] =
            findings.join.unmatched[reason];
    for (size_t segment = 0; segment < segment_names.size(); segment++)
        json["segments_ns"][segment_names[segment]] =
            distribution_json(breakdown.by_segment[segment]);
    json["segments_ns"]["total"] = distribution_json(breakdown.total);
    for (size_t leg = 0; leg < legs.size(); leg++)
        json["legs_ns"][legs[leg].name] = distribution_json(breakdown.by_leg[leg]);
    for (const ExplainedPercentile& percentile : explained_percentiles)
        json["around_ns"][percentile.key] = neighbourhood_json(breakdown.around(percentile));
    json["stamps"] = {{"doorbell", stamps_json(breakdown.doorbells)},
                      {"interrupt", stamps_json(breakdown.interrupts)}};

    json["flows"] = Json::array();
    for (const Dialogue& dialogue : findings.dialogues)
        json["flows"].push_back({{"client", end_json(*dialogue.client)},
                                 {"server", end_json(*dialogue.server)},
                                 {"exchanges", dialogue.exchanges}});
    for (const RecordingReader& recording : findings.recordings)
        json["recordings"].push_back(recording_json(recording));
    return json_text(json);
}

} // namespace wirelat
