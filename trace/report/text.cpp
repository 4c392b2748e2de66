// SPDX-License-Identifier: MIT
#include "trace/report/findings.hpp"
#include "trace/store/gaps_text.hpp"
#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"

#include <fmt/format.h>

#include <set>

namespace wirelat {
namespace {

/// Breaks a paragraph at spaces. Lines after the first are indented.
std::string wrapped(std::string_view text)
{
    constexpr size_t width = 98;
    std::string lines;
    while (text.size() > width) {
        const size_t end = text.rfind(' ', width);
        if (end == std::string_view::npos)
            break;
        lines += fmt::format("{}\n  ", text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    return fmt::format("{}{}\n", lines, text);
}

std::string flows_text(const Findings& findings)
{
    constexpr size_t most_listed = 5;
    const std::vector<Dialogue>& dialogues = findings.evidence.dialogues;
    const size_t listed = std::min(dialogues.size(), most_listed);
    std::string text;
    for (const Dialogue& dialogue : std::span(dialogues).first(listed))
        text += counted_line(findings.subject.direction ? dialogue.messages : dialogue.exchanges,
                             dialogue.text());
    if (listed < dialogues.size())
        text +=
            fmt::format("{:13}and {} more flows\n", "", format_count(dialogues.size() - listed));
    return text;
}

const UnmatchedCounts& unmatched_of(const Findings& findings)
{
    return findings.subject.direction ? findings.unmatched_messages
                                      : findings.breakdown.round_trips.unmatched;
}

std::string change_text(const Change& change, View view)
{
    std::string text = "\n";
    for (const std::vector<std::string>& row : change_table(change, view))
        text += fmt::format("{:<34}{:>11}\n", row[0], fmt::join(std::span(row).subspan(1), ""));
    return text;
}

std::string slow_messages_text(const Findings& findings)
{
    constexpr size_t most_listed = 8;
    const std::vector<SlowGroup>& groups = findings.evidence.slow_groups;
    if (groups.empty())
        return {};
    std::string text = '\n' + slow_messages_line(findings) + ":\n";
    uint64_t unlisted = 0;
    for (size_t index = 0; index < groups.size(); index++) {
        const SlowGroup& group = groups[index];
        if (index >= most_listed)
            unlisted += group.messages;
        else
            text += counted_line(group.messages,
                                 fmt::format("{}, up to {}: {}",
                                             role_names[static_cast<size_t>(group.host)],
                                             format_duration(group.longest), group.text()));
    }
    return text + counted_line(unlisted, "in other ways, which --json lists");
}

std::string segments_text(const RoundTrips& trips, View view)
{
    std::string text = distribution_heading("segment");
    text += distribution_row("app", trips.by_segment[static_cast<size_t>(Segment::app)]);
    text += distribution_row("kernel", trips.by_segment[static_cast<size_t>(Segment::kernel)]);
    if (view != View::server)
        text += distribution_row(segment_label(Segment::fabric, view),
                                 trips.by_segment[static_cast<size_t>(Segment::fabric)]);
    return text +
           distribution_row(view == View::server ? "in this host" : "round trip", trips.total);
}

std::string legs_text(const RoundTrips& trips, View view)
{
    const Outline columns = outline_of(trips);
    std::string text = fmt::format("{:<50}", "leg, in the exchanges around");
    for (const ExplainedPercentile& percentile : explained_percentiles)
        text += fmt::format("{:>10}", percentile.heading);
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
            "{}'s clock is {}'s {:+.6f} s \u00b1 {}{}\n",
            findings.evidence.recordings[clock.to].label(),
            findings.evidence.recordings[clock.from].label(),
            static_cast<double>(clock.offset.value) / second, format_duration(clock.offset.error),
            clock.drift_ppm ? fmt::format(", drifting {:+.1f} ppm", *clock.drift_ppm) : "");

    for (const RecordingReader& recording : findings.evidence.recordings) {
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

std::string matches_line(const Findings& findings)
{
    const Breakdown& breakdown = findings.breakdown;
    const auto [view, direction] = findings.subject;
    std::string text = fmt::format(
        "{} {}, {} unmatched",
        format_count(direction ? breakdown.messages() : breakdown.round_trips.count),
        direction ? "messages" : "exchanges", format_count(sum_of(unmatched_of(findings))));
    if (breakdown.sparsest_sample != 1)
        text += fmt::format(", sampled down to 1 in {}", format_count(breakdown.sparsest_sample));
    if (view != View::both)
        text += fmt::format(", at the {} alone", view_names[static_cast<size_t>(view)]);
    return text;
}

std::string slow_messages_line(const Findings& findings)
{
    std::set<std::string> rules;
    for (const RecordingReader& recording : findings.evidence.recordings)
        if (const auto& rule = recording.session().slow_rule)
            rules.insert(fmt::format("{} that took over {}",
                                     rule->every_message ? "All messages" : "Sampled messages",
                                     format_duration(rule->threshold)));
    return rules.size() == 1 ? *rules.begin() + " within a host"
                             : "Messages that were slow within a host, by its recorder's rule";
}

std::string unmatched_text(const Findings& findings)
{
    const UnmatchedCounts& unmatched = unmatched_of(findings);
    std::string text;
    for (size_t reason = 0; reason < unmatched.size(); reason++)
        text += counted_line(unmatched[reason],
                             fmt::format("unmatched: {}", unmatched_reasons[reason].meaning));
    return text + counted_line(findings.other_messages,
                               findings.subject.view == View::both
                                   ? "messages of flows whose peer was not recorded"
                                   : "messages of other flows; narrow the filters to see them");
}

std::string trust_text(const Findings& findings)
{
    const RoundTrips& trips = findings.breakdown.round_trips;
    std::string text;
    if (!findings.subject.direction) {
        text = one_way_fabric_text(findings.breakdown) +
               stamps_text(trips.doorbells, trips.interrupts);
        if (findings.subject.view != View::both)
            text += "One host alone cannot see whether requests overlap: these pairs hold if one "
                    "is in flight at a time.\n";
    }
    return text + recordings_text(findings);
}

std::string findings_text(const Findings& findings)
{
    const Breakdown& breakdown = findings.breakdown;
    const RoundTrips& trips = breakdown.round_trips;
    const View view = findings.subject.view;

    std::string text;
    for (const std::string& paragraph : findings.verdict.paragraphs)
        text += wrapped(paragraph);
    text += (text.empty() ? "" : "\n") + matches_line(findings) + '\n' + flows_text(findings) +
            unmatched_text(findings);

    if (!findings.subject.direction) {
        text += '\n' + segments_text(trips, view) + '\n' + legs_text(trips, view);
    } else if (breakdown.messages() != 0) {
        text += fmt::format(
            "\nOnly {} of {} requests could be paired with a reply, as in a stream or a "
            "pipeline.\nSo these are one-way times.\n",
            format_count(trips.count), format_count(trips.count + sum_of(trips.unmatched)));
        for (size_t direction = 0; direction < direction_labels.size(); direction++)
            if (breakdown.one_way[direction].count != 0)
                text +=
                    one_way_text(breakdown.one_way[direction], direction_labels[direction], view);
    }
    if (findings.change)
        text += change_text(*findings.change, view);
    const std::string trust = trust_text(findings);
    return text + slow_messages_text(findings) + (trust.empty() ? "" : "\n") + trust;
}

} // namespace wirelat
