// SPDX-License-Identifier: MIT
#include "user/system/text.hpp"
#include "trace/report/findings.hpp"
#include "trace/report/gaps_text.hpp"
#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"

#include <fmt/format.h>

namespace wirelat {
namespace {

constexpr std::array direction_labels{"client to server", "server to client"};

/// Whether most requests have no trustworthy reply, so that the one-way view is the main one.
bool is_one_way(const Findings& findings)
{
    const RoundTrips& trips = findings.breakdown.round_trips;
    const auto count_of = [&](Unmatched reason) {
        return trips.unmatched[static_cast<size_t>(reason)];
    };
    return trips.count == 0 ||
           trips.count < count_of(Unmatched::no_reply) + count_of(Unmatched::overlapping);
}

std::string describe(const Endpoint& endpoint, const Flow* flow)
{
    const std::string place = to_text(endpoint.address, endpoint.port);
    return flow == nullptr || flow->process.empty() ? place
                                                    : printable(flow->process) + " " + place;
}

std::string describe(const Dialogue& dialogue)
{
    const auto is_af_xdp = [](const Flow* flow) { return flow != nullptr && flow->af_xdp; };
    const char* udp =
        is_af_xdp(dialogue.client_flow) || is_af_xdp(dialogue.server_flow) ? "AF_XDP" : "UDP";
    return fmt::format("{} -> {} ({})", describe(dialogue.client, dialogue.client_flow),
                       describe(dialogue.server, dialogue.server_flow),
                       dialogue.is_tcp ? "TCP" : udp);
}

std::string matches_text(const Findings& findings, bool one_way)
{
    const Breakdown& breakdown = findings.breakdown;
    const UnmatchedCounts& unmatched =
        one_way ? findings.unmatched_messages : breakdown.round_trips.unmatched;
    std::string text =
        fmt::format("{} {}, {} unmatched",
                    format_count(one_way ? breakdown.messages() : breakdown.round_trips.count),
                    one_way ? "messages" : "exchanges", format_count(sum_of(unmatched)));
    if (breakdown.sparsest_sample != 1)
        text += fmt::format(", sampled down to 1 in {}", format_count(breakdown.sparsest_sample));
    if (findings.view != View::both)
        text += fmt::format(", at the {} alone", view_names[static_cast<size_t>(findings.view)]);
    text += '\n';

    constexpr size_t most_listed = 5;
    const size_t listed = std::min(findings.dialogues.size(), most_listed);
    for (const Dialogue& dialogue : std::span(findings.dialogues).first(listed))
        text += counted_line(one_way ? dialogue.messages : dialogue.exchanges, describe(dialogue));
    if (listed < findings.dialogues.size())
        text += fmt::format("{:13}and {} more flows\n", "",
                            format_count(findings.dialogues.size() - listed));

    for (size_t reason = 0; reason < unmatched.size(); reason++)
        text += counted_line(unmatched[reason],
                             fmt::format("unmatched: {}", unmatched_reasons[reason].meaning));
    return text + counted_line(findings.other_messages,
                               findings.view == View::both
                                   ? "messages of flows whose peer was not recorded"
                                   : "messages of other flows; narrow the filters to see them");
}

std::string segments_text(const RoundTrips& trips, View view)
{
    std::string text = distribution_heading("segment");
    text += distribution_row("app", trips.by_segment[static_cast<size_t>(Segment::app)]);
    text += distribution_row("kernel", trips.by_segment[static_cast<size_t>(Segment::kernel)]);
    if (view != View::server)
        text += distribution_row(view == View::both ? "fabric" : "fabric and peer",
                                 trips.by_segment[static_cast<size_t>(Segment::fabric)]);
    return text +
           distribution_row(view == View::server ? "in this host" : "round trip", trips.total);
}

std::string legs_text(const RoundTrips& trips, View view)
{
    std::vector<RoundTrip> columns;
    std::string text = fmt::format("{:<50}", "leg, in the exchanges around");
    for (const ExplainedPercentile& percentile : explained_percentiles) {
        columns.push_back(trips.around(percentile));
        text += fmt::format("{:>10}", percentile.heading);
    }
    const auto add_row = [&](std::string_view segment, std::string_view label, auto time_in) {
        text += fmt::format("\n{:<8}{:<42}", segment, label);
        for (const RoundTrip& column : columns)
            text += fmt::format("{:>10}", format_duration(time_in(column)));
    };

    for (size_t leg = 0; leg < legs.size(); leg++) {
        const auto [name, meaning, segment] = legs[leg];
        if (view != View::both && trips.by_leg[leg].max() == 0)
            continue;
        add_row(segment_names[static_cast<size_t>(segment)],
                segment == Segment::fabric && view == View::client
                    ? "doorbell to interrupt: fabric and peer"
                    : meaning,
                [&](const RoundTrip& column) { return column.in_legs()[leg]; });
        for (size_t stage = 0; stage < stages.size(); stage++)
            if (stages[stage].leg == leg && segment == Segment::kernel &&
                trips.by_stage[stage].max() != 0 &&
                trips.by_stage[stage].mean() != trips.by_leg[leg].mean())
                add_row("", fmt::format("  {}", stages[stage].what.meaning),
                        [&](const RoundTrip& column) { return column.in_stage[stage]; });
    }
    add_row("", "total", [](const RoundTrip& column) { return column.total(); });
    return text + '\n';
}

std::string stamp_line(std::string_view label, const StampSummary& stamps,
                       std::string_view if_absent)
{
    std::vector<std::string> parts;
    for (const wl_quality quality : {WL_EXACT, WL_BOUNDED, WL_ABSENT}) {
        if (stamps.by_quality[quality] == 0)
            continue;
        parts.push_back(format_count(stamps.by_quality[quality]) + " " + quality_names[quality]);
        if (quality == WL_BOUNDED)
            parts.back() += fmt::format(" (within {} at p50, {} at p99)",
                                        format_duration(stamps.uncertainty.quantile(0.5)),
                                        format_duration(stamps.uncertainty.quantile(0.99)));
        if (quality == WL_ABSENT)
            parts.back() += fmt::format(" ({})", if_absent);
    }
    return parts.empty() ? "" : fmt::format("{:<18}{}\n", label, fmt::join(parts, ", "));
}

std::string stamps_text(const StampSummary& doorbells, const StampSummary& interrupts)
{
    return stamp_line("doorbell stamps", doorbells, "fabric starts at the kick") +
           stamp_line("interrupt stamps", interrupts, "fabric ends where the kernel first saw it");
}

std::string error_note(const OneWay& way)
{
    return way.error.max() == 0
               ? ""
               : fmt::format(" \u00b1 {}", format_duration(way.error.quantile(0.5)));
}

std::string one_way_text(const OneWay& way, std::string_view label, View view)
{
    std::string text = '\n' + distribution_heading(label);
    const auto add_stages = [&](std::span<const Reason> names, std::span<const Histogram> times) {
        for (size_t stage = 0; stage < names.size(); stage++)
            if (times[stage].max() != 0)
                text += distribution_row(names[stage].meaning, times[stage]);
    };
    add_stages(send_stages, way.sending);
    if (way.fabric.count() != 0)
        text += distribution_row("fabric" + error_note(way), way.fabric);
    add_stages(receive_stages, way.receiving);
    if (way.fabric.count() != 0)
        text += distribution_row("one way" + error_note(way), way.total);
    else if (view == View::both)
        text +=
            "The fabric time is unknown: comparing two clocks takes messages in both directions.\n";
    return text + stamps_text(way.doorbells, way.interrupts);
}

std::string one_way_fabric_text(const Breakdown& breakdown)
{
    std::vector<std::string> parts;
    for (size_t direction = 0; direction < direction_labels.size(); direction++)
        if (const OneWay& way = breakdown.one_way[direction]; way.fabric.count() != 0)
            parts.push_back(fmt::format("{}{} {}", format_duration(way.fabric.quantile(0.5)),
                                        error_note(way), direction_labels[direction]));
    return parts.empty() ? "" : fmt::format("{:<18}{}\n", "fabric at p50", fmt::join(parts, ", "));
}

std::string recordings_text(const Findings& findings)
{
    std::string text;
    for (const ClockComparison& clock : findings.clocks)
        text += fmt::format(
            "{}'s clock is {}'s {:+.6f} s \u00b1 {}{}\n", findings.recordings[clock.to].label(),
            findings.recordings[clock.from].label(),
            static_cast<double>(clock.offset.value) / second, format_duration(clock.offset.error),
            clock.drift_ppm ? fmt::format(", drifting {:+.1f} ppm", *clock.drift_ppm) : "");

    for (const RecordingReader& recording : findings.recordings) {
        if (recording.is_damaged())
            text += recording.label() + " is damaged or cut short: this is what came before that\n";
        else if (!recording.session().complete)
            text +=
                recording.label() + " ends early: its recorder was killed, failed or still runs\n";
        if (const std::string accounts = describe_accounts(recording.accounts()); !accounts.empty())
            text += "left out of " + recording.label() + ":\n" + accounts;
    }
    return text;
}

} // namespace

std::string findings_text(const Findings& findings)
{
    const Breakdown& breakdown = findings.breakdown;
    const RoundTrips& trips = breakdown.round_trips;
    const bool one_way = is_one_way(findings);
    std::string text = matches_text(findings, one_way);

    if (!one_way) {
        text += '\n' + segments_text(trips, findings.view) + '\n' +
                legs_text(trips, findings.view) + '\n' + one_way_fabric_text(breakdown) +
                stamps_text(trips.doorbells, trips.interrupts);
    } else if (breakdown.messages() != 0) {
        text += fmt::format(
            "\nOnly {} of {} requests could be paired with a reply, as in a stream or a "
            "pipeline.\nSo these are one-way times.\n",
            format_count(trips.count), format_count(trips.count + sum_of(trips.unmatched)));
        for (size_t direction = 0; direction < direction_labels.size(); direction++)
            if (breakdown.one_way[direction].count != 0)
                text += one_way_text(breakdown.one_way[direction], direction_labels[direction],
                                     findings.view);
    }
    if (!one_way && findings.view != View::both)
        text += "One host alone cannot see whether requests overlap: these pairs hold if one is in "
                "flight at a time.\n";
    return text + recordings_text(findings);
}

} // namespace wirelat
