// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "user/page/charts.hpp"
#include "user/page/output_file.hpp"
#include "user/page/page.hpp"

#include <fstream>

namespace wirelat {
namespace {

using Catch::Contains;

size_t occurrences(const std::string& text, std::string_view part)
{
    size_t count = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
        count++;
    return count;
}

std::string page_around(const std::string& text)
{
    Histogram histogram;
    histogram.add(1000);
    Page page(text, text);
    page.heading(text);
    page.note(text);
    page.summary({text});
    page.tiles({{text, text}});
    page.table({{text}, {{text}}});
    page.charts({{text, percentile_chart({{text, &histogram}})}});
    const Axis axis{.title = text, .format = [&](double) { return text; }};
    page.chart(text, line_chart({axis, axis, {{text, {{1, 2}}}}}));
    return page.html();
}

std::string contents(const std::string& path)
{
    std::string line;
    std::getline(std::ifstream(path), line);
    return line;
}

} // namespace

TEST_CASE("no text adds to a page's markup")
{
    const std::string plain = page_around("name");
    const std::string odd = page_around("</title><b a=\"'>&lt;\x1b{}");
    for (const char* sign : {"<", ">", "\"", "'", "\x1b", "&lt;"})
        CHECK(occurrences(odd, sign) == occurrences(plain, sign));
    CHECK(occurrences(odd, "&#60;/title&#62;") == occurrences(plain, "name") - 1);
}

TEST_CASE("charts of any samples have finite coordinates and a bounded size")
{
    Dice dice;
    for (int round = 0; round < 60; round++) {
        Histogram histogram;
        const Nanos least = dice.one_in(3) ? 0 : Nanos{1} << dice.between(0, 45);
        const Nanos spread = dice.one_in(3) ? 0 : Nanos{1} << dice.between(0, 45);
        for (auto count = dice.between(0, 1) * dice.between(1, 3000); count != 0; count--)
            histogram.add(least + dice.between<Nanos>(0, spread), dice.between(1, 1000));

        const std::string drawn =
            histogram_chart(histogram).text() + percentile_chart({{"", &histogram}}).text();
        CHECK_THAT(drawn, !Contains("nan") && !Contains("inf") && !Contains("=\"-"));
        CHECK(drawn.size() < 40'000);
    }
}

TEST_CASE("a histogram's bars hold every sample")
{
    Histogram histogram;
    histogram.add(0, 50);
    histogram.add(2 * microsecond, 49);
    histogram.add(3 * second);
    CHECK_THAT(histogram_chart(histogram).text(),
               Contains(": 49 (49%)") && Contains(": 1 (1%)") && Contains("50% took no time"));
}

TEST_CASE("a line chart leaves out what its axes cannot show")
{
    const Series series{"", {{0, 1}, {1, 5, Range{4, 6}}, {10, NAN}, {100, 7}}};
    const std::string drawn = line_chart({.x = {.scale = Scale::log}, .series = {series}}).text();
    CHECK(occurrences(drawn, "<circle") == 2);
    CHECK(occurrences(drawn, "whisker") == 1);
}

TEST_CASE("a plot puts values in proportion")
{
    const Plot plot(Size::wide, {.scale = Scale::log}, {10, 1000}, {}, {0, 4});
    CHECK(plot.x(100) == Approx((plot.x(10) + plot.x(1000)) / 2));
    CHECK(plot.y(0) - plot.y(1) == Approx((plot.y(0) - plot.y(4)) / 4));
    CHECK(plot.y(4) < plot.y(0));
    CHECK(duration_tick(100'000) == "100 \u00b5s");
    CHECK(duration_tick(10'000'000) == "10 ms");
    CHECK(duration_tick(1'500'000) == "1.5 ms");
}

TEST_CASE("an output file changes only when it is written")
{
    const ScratchFolder folder;
    const std::string path = folder.file("page");
    std::ignore = OutputFile(path);
    CHECK(!std::filesystem::exists(path));
    OutputFile(path).write("the first");
    std::ignore = OutputFile(path);
    CHECK(contents(path) == "the first");
    OutputFile(path).write("next");
    CHECK(contents(path) == "next");
    CHECK_THROWS_WITH(OutputFile(folder.file("no/page")), Contains("No such file"));
}

} // namespace wirelat
