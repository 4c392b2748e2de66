// SPDX-License-Identifier: MIT
#include "trace/pictures/waterfall.hpp"

#include "user/measure/units.hpp"
#include "user/page/plot.hpp"

namespace wirelat {
namespace {

constexpr double label_room = 225;
constexpr double heading_room = 26;
constexpr double row_height = 20;
constexpr double figure_room = 62;

double top_of(size_t row)
{
    return heading_room + row_height * static_cast<double>(row);
}

void draw_panel(Markup& drawing, const RoundTrip& mean, const std::vector<size_t>& shown,
                Range across)
{
    const double pixels = (across.to - across.from - figure_room) /
                          static_cast<double>(std::max<Nanos>(mean.total(), 1));
    drawing.add(R"(<path class="grid" d="M{:.1f} 0V{:.1f}"/>)", across.from - 6,
                top_of(shown.size()));
    double left = across.from;
    for (size_t row = 0; row < shown.size(); row++) {
        const Nanos time = mean.in_stage[shown[row]];
        const double width = static_cast<double>(time) * pixels;
        if (time != 0)
            drawing.add(R"(<rect class="solid {}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="12")"
                        R"( rx="1"/><text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)"
                        "\n",
                        colour_class(colour_of(segment_of(shown[row]))), left, top_of(row) + 4,
                        std::max(width, 1.5), shown[row] == largest_stage(mean) ? "strong" : "",
                        left + width + 6, top_of(row) + 14, format_duration(time));
        left += width;
    }
}

} // namespace

size_t colour_of(Segment segment)
{
    constexpr std::array<size_t, segment_names.size()> colours{1, 0, 2};
    return colours[static_cast<size_t>(segment)];
}

Markup waterfall_chart(const Outline& outline, uint64_t trips, View view)
{
    size_t panels = 1;
    while (panels < outline.size() &&
           static_cast<double>(trips) * (1 - explained_percentiles[panels].from) >= 1)
        panels++;

    std::vector<size_t> shown;
    for (size_t stage = 0; stage < stages.size(); stage++)
        if (std::any_of(outline.begin(), outline.begin() + panels,
                        [&](const RoundTrip& mean) { return mean.in_stage[stage] != 0; }))
            shown.push_back(stage);

    Markup drawing;
    for (size_t row = 0; row < shown.size(); row++)
        drawing.add(R"(<path class="grid" d="M0 {:.1f}H{:g}"/><text y="{:.1f}">{}</text>)",
                    top_of(row), Size::wide.width, top_of(row) + 14, stage_label(shown[row], view));

    const double width = (Size::wide.width - label_room) / static_cast<double>(panels);
    for (size_t panel = 0; panel < panels; panel++) {
        const double left = label_room + width * static_cast<double>(panel);
        drawing.add(R"(<text class="strong" x="{:.1f}" y="16">around {}: {}</text>)", left,
                    explained_percentiles[panel].heading, format_duration(outline[panel].total()));
        draw_panel(drawing, outline[panel], shown, {left, left + width - 8});
    }

    std::vector<LegendEntry> entries;
    for (const Segment segment : {Segment::kernel, Segment::fabric, Segment::app})
        entries.push_back({segment_label(segment, view), colour_of(segment)});
    return legend(entries).add("{}", svg({Size::wide.width, top_of(shown.size())}, drawing));
}

} // namespace wirelat
