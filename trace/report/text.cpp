// SPDX-License-Identifier: MIT
#include "user/system/text.hpp"
#include "trace/report/findings.hpp"
#include "trace/report/gaps_text.hpp"
#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"

#include <fmt/format.h>

namespace wirelat {
namespace {

std::string describe(const Flow& flow)
{
    return fmt::format("{}{}{} ({})", printable(flow.process), flow.process.empty() ? "" : " ",
                       to_text(flow.local.address, flow.local.port),
                       flow.af_xdp ? "AF_XDP" : "socket");
}

std::string matches_text(const Findings& findings)
{
    const JoinResult& join = findings.join;
    std::string text = fmt::format(
        "{} exchanges, {} unmatched{}\n", format_count(findings.breakdown.total.count()),
        format_count(join.unmatched_total()),
        join.sample == 1 ? "" : fmt::format(", sampling 1 in {}", join.sample));

    constexpr size_t most_listed = 5;
    const size_t listed = std::min(findings.dialogues.size(), most_listed);
    for (const Dialogue& dialogue : std::span(findings.dialogues).first(listed))
        text += counted_line(dialogue.exchanges,
                             describe(*dialogue.client) + " -> " + describe(*dialogue.server));
    if (listed < findings.dialogues.size())
        text += fmt::format("{:13}and {} more flows\n", "",
                            format_count(findings.dialogues.size() - listed));

    for (size_t reason = 0; reason < unmatched_reasons.size(); reason++)
        text += counted_line(join.unmatched[reason],
                             fmt::format("unmatched: {}", unmatched_reasons[reason].meaning));
    return text +
           counted_line(join.one_sided_messages, "other messages, whose peer was not recorded");
}

std::string segments_text(const Breakdown& breakdown)
{
    std::string text = distribution_heading("segment");
    for (size_t segment = 0; segment < segment_names.size(); segment++)
        text += distribution_row(segment_names[segment], breakdown.by_segment[segment]);
    return text + distribution_row("round trip", breakdown.total);
}

std::string legs_text(const Breakdown& breakdown)
{
    std::vector<Neighbourhood> columns;
    std::string text = fmt::format("{:<46}", "leg, in the exchanges around");
    for (const ExplainedPercentile& percentile : explained_percentiles) {
        columns.push_back(breakdown.around(percentile));
        text += fmt::format("{:>10}", percentile.heading);
    }

    const auto add_row = [&](std::string_view segment, std::string_view leg, auto time_in) {
        text += fmt::format("\n{:<8}{:<38}", segment, leg);
        for (const Neighbourhood& column : columns)
            text += fmt::format("{:>10}", format_duration(time_in(column)));
    };
    for (size_t leg = 0; leg < legs.size(); leg++)
        add_row(segment_names[static_cast<size_t>(legs[leg].segment)], legs[leg].meaning,
                [&](const Neighbourhood& column) { return column.times[leg]; });
    add_row("", "round trip", [](const Neighbourhood& column) { return column.total(); });
    return text + '\n';
}

std::string stamps_text(std::string_view label, const StampSummary& stamps,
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
    return fmt::format("{:<18}{}\n", label, fmt::join(parts, ", "));
}

std::string gaps_text(const RecordingReader& recording)
{
    std::string text;
    if (!recording.session().complete)
        text += recording.label() + " ends early: its recorder was killed, failed or still runs\n";
    if (const std::string gaps = describe_gaps(recording.counters()); !gaps.empty())
        text += "left out of " + recording.label() + ":\n" + gaps;
    return text;
}

} // namespace

std::string findings_text(const Findings& findings)
{
    const Breakdown& breakdown = findings.breakdown;
    std::string text = matches_text(findings);
    if (breakdown.total.count() != 0)
        text += '\n' + segments_text(breakdown) + '\n' + legs_text(breakdown) + '\n' +
                stamps_text("doorbell stamps", breakdown.doorbells, "fabric starts at the kick") +
                stamps_text("interrupt stamps", breakdown.interrupts,
                            "polled: fabric ends at the poll");
    for (const RecordingReader& recording : findings.recordings)
        text += gaps_text(recording);
    return text;
}

} // namespace wirelat
