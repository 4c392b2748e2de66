// SPDX-License-Identifier: MIT
// One HTML page that needs nothing else: no script, no font, no network. It follows the reader's
// choice of light or dark. Every string is taken as text, whatever it holds.
//
//     OutputFile file("ping.html");
//     Page page("Round trips", "eth0 to 198.18.0.2");
//     page.tiles({{"p50", "3.04 µs"}, {"p99", "3.86 µs"}});
//     page.heading("Distribution");
//     page.chart("AF_XDP", histogram_chart(xsk));
//     page.chart("Percentiles", percentile_chart({{"AF_XDP", &xsk}, {"Kernel UDP", &udp}}));
//     page.table({.headings = {"Engine", "p50"}, .rows = {{"AF_XDP", "3.04 µs"}}});
//     file.write(page.html());
//
// charts.hpp has the ready-made charts, and plot.hpp the axes for drawing others.
#pragma once

#include "user/page/markup.hpp"

#include <vector>

namespace wirelat {

/// A headline figure.
struct Tile {
    std::string label;
    std::string value;
};

struct Table {
    std::vector<std::string> headings;
    std::vector<std::vector<std::string>> rows;
    size_t text_columns = 1; ///< the columns after these are figures, and align to the right
};

struct CaptionedChart {
    std::string caption;
    Markup chart;
};

/// Its parts appear in the order in which they are added.
class Page {
public:
    explicit Page(std::string title, std::string_view subtitle = {});

    void heading(std::string_view text);
    void paragraph(std::string_view text);

    /// Small print.
    void note(std::string_view text);

    /// Paragraphs in a box, for what the reader should see first.
    void summary(const std::vector<std::string>& paragraphs);

    void tiles(const std::vector<Tile>& tiles);
    void table(const Table& table);

    /// A chart of Size::wide.
    void chart(std::string_view caption, const Markup& chart);

    /// Charts of Size::small, three to a row.
    void charts(const std::vector<CaptionedChart>& charts);

    [[nodiscard]] std::string html() const;

private:
    std::string title_;
    Markup body_;
};

} // namespace wirelat
