// SPDX-License-Identifier: MIT
#include "user/page/page.hpp"

namespace wirelat {
namespace {

// The classes c0 to c7 set the colour of what they hold. Neighbours differ for the colour-blind.
constexpr std::string_view style = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --faint: #5d6778;
  --rule: #e2e5eb; --c0: #2f6fdb; --c1: #e07b16; --c2: #14967f; --c3: #c8407e; --c4: #7a5bd0;
  --c5: #8a7a12; --c6: #2a9fc9; --c7: #6b7585 }
@media (prefers-color-scheme: dark) { :root { --page: #11141a; --card: #1a1f28; --ink: #e4e8ef;
  --faint: #98a2b3; --rule: #2c3340; --c0: #6aa1ff; --c1: #f5a04a; --c2: #3cc7ad; --c3: #f07aae;
  --c4: #a890f5; --c5: #cdbb4a; --c6: #62c8ee; --c7: #98a2b3 } }
.c0 { --c: var(--c0) } .c1 { --c: var(--c1) } .c2 { --c: var(--c2) } .c3 { --c: var(--c3) }
.c4 { --c: var(--c4) } .c5 { --c: var(--c5) } .c6 { --c: var(--c6) } .c7 { --c: var(--c7) }
* { box-sizing: border-box }
body { max-width: 1080px; margin: 0 auto; padding: 28px 20px 56px; background: var(--page);
  color: var(--ink); font: 15px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px; letter-spacing: -.02em }
h2 { margin: 34px 0 8px; font-size: 18px; letter-spacing: -.01em }
p { margin: 8px 0 }
.note { margin: 4px 0; color: var(--faint); font-size: 13px }
.summary, .tiles div, figure, .table { margin: 12px 0; padding: 12px 16px; background: var(--card);
  border: 1px solid var(--rule); border-radius: 8px }
.summary { padding: 8px 18px; border-left: 4px solid var(--c0) }
.tiles, .charts { display: grid; gap: 12px; margin: 12px 0 }
.tiles { grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)) }
.charts { grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)) }
.tiles div, .charts figure { margin: 0 }
dt { color: var(--faint); font-size: 13px }
dd { margin: 0; font-size: 22px; font-weight: 600 }
figcaption { margin-bottom: 4px; font-size: 13px; font-weight: 600 }
figure, .table { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 13px }
th, td { padding: 5px 8px; text-align: left; overflow-wrap: normal }
th { color: var(--faint); font-weight: 500 }
td { border-top: 1px solid var(--rule) }
.figure { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.legend { display: flex; flex-wrap: wrap; gap: 0 18px; color: var(--faint); font-size: 13px }
.legend span::before { content: ""; display: inline-block; width: 10px; height: 10px;
  margin-right: 6px; border-radius: 2px; background: var(--c) }
svg { display: block; width: 100%; font-size: 12px }
svg.wide { min-width: 720px }
text { fill: var(--faint) }
text.strong { fill: var(--ink) }
.middle { text-anchor: middle } .end { text-anchor: end }
.grid { stroke: var(--rule) }
.mark { stroke: var(--faint); stroke-dasharray: 3 3 }
.solid { fill: var(--c) }
.solid:hover { fill: var(--ink) }
.curve, .whisker { fill: none; stroke: var(--c); stroke-linejoin: round }
.curve { stroke-width: 2 }
)";

Markup row_of(const std::vector<std::string>& cells, const char* tag, size_t text_columns)
{
    Markup row;
    for (size_t column = 0; column < cells.size(); column++)
        row.add(R"(<{0} class="{1}">{2}</{0}>)", tag, column < text_columns ? "text" : "figure",
                cells[column]);
    return Markup().add("<tr>{}</tr>\n", row);
}

Markup figure_of(std::string_view caption, const Markup& chart)
{
    return Markup().add("<figure><figcaption>{}</figcaption>\n{}</figure>\n", caption, chart);
}

} // namespace

Page::Page(std::string title, std::string_view subtitle) : title_(std::move(title))
{
    body_.add("<h1>{}</h1>\n", title_);
    if (!subtitle.empty())
        note(subtitle);
}

void Page::heading(std::string_view text)
{
    body_.add("<h2>{}</h2>\n", text);
}

void Page::paragraph(std::string_view text)
{
    body_.add("<p>{}</p>\n", text);
}

void Page::note(std::string_view text)
{
    body_.add("<p class=\"note\">{}</p>\n", text);
}

void Page::summary(const std::vector<std::string>& paragraphs)
{
    body_.add("<section class=\"summary\">\n");
    for (const std::string& text : paragraphs)
        paragraph(text);
    body_.add("</section>\n");
}

void Page::tiles(const std::vector<Tile>& tiles)
{
    body_.add("<dl class=\"tiles\">\n");
    for (const Tile& tile : tiles)
        body_.add("<div><dt>{}</dt><dd>{}</dd></div>\n", tile.label, tile.value);
    body_.add("</dl>\n");
}

void Page::table(const Table& table)
{
    body_.add("<div class=\"table\"><table>\n{}", row_of(table.headings, "th", table.text_columns));
    for (const auto& row : table.rows)
        body_.add("{}", row_of(row, "td", table.text_columns));
    body_.add("</table></div>\n");
}

void Page::chart(std::string_view caption, const Markup& chart)
{
    body_.add("{}", figure_of(caption, chart));
}

void Page::charts(const std::vector<CaptionedChart>& charts)
{
    body_.add("<div class=\"charts\">\n");
    for (const auto& [caption, chart] : charts)
        body_.add("{}", figure_of(caption, chart));
    body_.add("</div>\n");
}

std::string Page::html() const
{
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                       Markup().add("<title>{}</title>", title_).text(), style, body_.text());
}

} // namespace wirelat
