// SPDX-License-Identifier: MIT
#include "user/page/page.hpp"
#include "trace/pictures/pictures.hpp"
#include "trace/pictures/waterfall.hpp"
#include "user/measure/units.hpp"
#include "user/page/charts.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

namespace wirelat {
namespace {

constexpr size_t most_rows = 20;
constexpr size_t total_colour = 7;

std::string calendar_text(Nanos unix_time)
{
    const Nanos time = std::max<Nanos>(unix_time, 0);
    const time_t seconds = time / second;
    tm utc{};
    gmtime_r(&seconds, &utc);
    std::array<char, 64> text{};
    const std::string_view whole(text.data(), strftime(text.data(), text.size(), "%F %T", &utc));
    return fmt::format("{}.{:06}", whole, time % second / microsecond);
}

std::vector<Tile> tiles_of(const Histogram& total)
{
    return {{"min", format_duration(total.min())},
            {"p50", format_duration(total.quantile(0.5))},
            {"p90", format_duration(total.quantile(0.9))},
            {"p99", format_duration(total.quantile(0.99))},
            {"p99.9", format_duration(total.quantile(0.999))},
            {"max", format_duration(total.max())}};
}

/// Those of the histograms that have any time in them.
void add_histograms(Page& page, const std::vector<NamedHistogram>& parts)
{
    std::vector<CaptionedChart> charts;
    for (const auto& [name, histogram, colour] : parts)
        if (histogram->max() != 0)
            charts.push_back({name, histogram_chart(*histogram, Size::small, colour.value_or(0))});
    page.charts(charts);
}

void add_percentiles(Page& page, std::vector<NamedHistogram> parts)
{
    std::erase_if(parts, [](const NamedHistogram& part) { return part.histogram->max() == 0; });
    page.chart("Percentiles, each part on its own", percentile_chart(parts));
}

void add_round_trip_parts(Page& page, const RoundTrips& trips, View view)
{
    std::vector<NamedHistogram> segments{{"total", &trips.total, total_colour}};
    for (const Segment segment : {Segment::kernel, Segment::fabric, Segment::app}) {
        const auto index = static_cast<size_t>(segment);
        segments.push_back(
            {segment_label(segment, view), &trips.by_segment[index], colour_of(segment)});
    }
    add_percentiles(page, segments);
    page.heading("Segments");
    add_histograms(page, {segments.begin() + 1, segments.end()});

    std::vector<NamedHistogram> parts;
    parts.reserve(legs.size());
    for (size_t leg = 0; leg < legs.size(); leg++)
        parts.push_back({legs[leg].meaning, &trips.by_leg[leg], colour_of(legs[leg].segment)});
    page.heading("Legs");
    add_histograms(page, parts);
}

void add_one_way_parts(Page& page, const OneWay& way, const Profile& profile,
                       const Subject& subject)
{
    std::vector<NamedHistogram> parts;
    const auto add_stages = [&](std::span<const Histogram> times, size_t first) {
        for (size_t index = 0; index < times.size(); index++)
            parts.push_back({stage_label(first + index, subject.view), &times[index],
                             colour_of(segment_of(first + index))});
    };
    const size_t sending = 2 * subject.direction.value_or(0);
    add_stages(way.sending, steps[sending].first_stage);
    add_stages({&way.fabric, 1}, fabric_stage);
    add_stages(way.receiving, steps[sending + 1].first_stage);

    add_percentiles(page, {{"total", &profile.total, total_colour},
                           {"fabric", &way.fabric, colour_of(Segment::fabric)}});
    page.heading("Stages");
    add_histograms(page, parts);
    if (way.fabric.count() == 0)
        page.note("These times leave out the fabric, which takes both hosts' recordings, and "
                  "messages in both directions to compare their clocks.");
}

Table slowest_table(const Profile& profile, const Evidence& evidence)
{
    const RoundTrip usual = profile.usual();
    Table table{.headings = {"Began, UTC", "Ports", "Held up in", "Cause", "There", "Total"},
                .text_columns = 4};
    for (const Trip* trip : profile.slowest()) {
        if (table.rows.size() == most_rows)
            break;
        const Dialogue dialogue(evidence.conversations[trip->conversation]);
        const auto [stage, blame] = explain(*trip, usual, evidence);
        table.rows.push_back(
            {calendar_text(trip->unix_time(evidence.recordings)),
             fmt::format("{} \u2192 {}", dialogue.client.port, dialogue.server.port),
             stage_label(stage, evidence.view),
             blame ? words_for(blame->fault).label + bracketed(blame->culprit) : "unexplained",
             format_duration(trip->times.in_stage[stage]), format_duration(trip->total)});
    }
    return table;
}

void add_trips(Page& page, const Findings& findings, const Subject& subject, const Album& album)
{
    const Breakdown& breakdown = findings.breakdown;
    const Profile& profile = subject.profile_in(breakdown);
    if (profile.count == 0)
        return;

    const Noun noun = subject.noun();
    if (subject.direction)
        page.heading(fmt::format("From {}", direction_labels[*subject.direction]));
    page.tiles(tiles_of(profile.total));
    page.chart(fmt::format("The path of a mean {}", noun.one),
               waterfall_chart(outline_of(profile), profile.count, subject.view));
    page.chart("Over time", album.of(subject).heat_map.chart());
    page.chart(fmt::format("All {}", noun.many),
               histogram_chart(profile.total, {Size::wide.width, 200}, total_colour));
    if (subject.direction)
        add_one_way_parts(page, breakdown.one_way[*subject.direction], profile, subject);
    else
        add_round_trip_parts(page, breakdown.round_trips, subject.view);
    page.heading(fmt::format("The slowest {}", noun.many));
    page.table(slowest_table(profile, findings.evidence));
}

void add_slow_messages(Page& page, const Findings& findings)
{
    Table table{.headings = {"Host", "Cause", "Messages", "In all", "Longest"}, .text_columns = 2};
    for (const SlowGroup& group : findings.evidence.slow_groups)
        if (table.rows.size() < most_rows)
            table.rows.push_back({role_names[static_cast<size_t>(group.host)], group.text(),
                                  format_count(group.messages), format_duration(group.time),
                                  format_duration(group.longest)});
    if (table.rows.empty())
        return;
    page.heading(slow_messages_line(findings));
    page.table(table);
}

void add_recordings(Page& page, const Findings& findings)
{
    const std::vector<Dialogue>& dialogues = findings.evidence.dialogues;
    Table table{.headings = {"Flow", "Exchanges", "Messages"}};
    for (const Dialogue& dialogue :
         std::span(dialogues).first(std::min(dialogues.size(), most_rows)))
        table.rows.push_back(
            {dialogue.text(), format_count(dialogue.exchanges), format_count(dialogue.messages)});
    page.heading("What was recorded");
    page.table(table);
    if (dialogues.size() > most_rows)
        page.note(fmt::format("and {} more flows", format_count(dialogues.size() - most_rows)));

    const std::string lines = unmatched_text(findings) + trust_text(findings);
    for (size_t from = 0, end = 0; (end = lines.find('\n', from)) != std::string::npos;
         from = end + 1)
        page.note(lines.substr(from, end - from));
}

} // namespace

std::string findings_page(const Findings& findings, const Album& album)
{
    const std::vector<Dialogue>& dialogues = findings.evidence.dialogues;
    std::string subtitle = matches_line(findings);
    if (!dialogues.empty())
        subtitle += fmt::format(" \u00b7 {}", dialogues.size() == 1
                                                  ? dialogues[0].text()
                                                  : format_count(dialogues.size()) + " flows");

    Page page("Where the time went", subtitle);
    page.summary(findings.verdict.paragraphs);
    if (findings.change) {
        const auto rows = change_table(*findings.change, findings.subject.view);
        page.table({.headings = rows.front(), .rows = {rows.begin() + 1, rows.end()}});
    }
    add_trips(page, findings, findings.subject, album);
    if (const auto direction = findings.subject.direction)
        add_trips(page, findings, {findings.subject.view, 1 - *direction}, album);
    add_slow_messages(page, findings);
    add_recordings(page, findings);
    return page.html();
}

} // namespace wirelat
