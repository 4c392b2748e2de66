// SPDX-License-Identifier: MIT
#include "trace/live/screen.hpp"

#include "user/system/error.hpp"
#include "user/system/text.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>

namespace wirelat {
namespace {

constexpr std::array<short, stage_marks.size()> stage_colours{
    COLOR_MAGENTA, COLOR_BLUE, COLOR_RED, COLOR_YELLOW, COLOR_GREEN, COLOR_CYAN, COLOR_MAGENTA};

constexpr int escape_key = 27;

int attributes_of(const Span& span)
{
    switch (span.style) {
    case Span::Style::heading:
        return A_BOLD | A_UNDERLINE;
    case Span::Style::selected:
        return A_REVERSE;
    case Span::Style::stage:
        return COLOR_PAIR(static_cast<int>(span.mark) + 1);
    default:
        return A_NORMAL;
    }
}

/// What runs past the edge wraps, and is wiped when the next line is drawn.
void draw_line(int row, const Line& line)
{
    move(row, 0);
    clrtoeol();
    for (const Span& span : line) {
        attrset(attributes_of(span));
        if (addstr(span.text.c_str()) == ERR || getcury(stdscr) != row)
            break;
    }
}

screen* open_terminal()
{
    // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
    // sudo often drops the locale, and hardly a terminal is left that lacks UTF-8.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    screen* terminal = newterm(nullptr, stdout, stdin);
    const char* kind = std::getenv("TERM");
    // NOLINTEND(concurrency-mt-unsafe)
    if (terminal == nullptr)
        throw Error(ENOTTY, "cannot draw on a terminal of type '{}'; set TERM, or pipe this to cat",
                    printable(kind == nullptr ? "" : kind));
    return terminal;
}

} // namespace

Screen::Screen() : terminal_(open_terminal())
{
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    start_color();
    use_default_colors();
    for (size_t mark = 0; mark < stage_colours.size(); mark++)
        init_pair(static_cast<short>(mark + 1),
                  stage_colours[mark] == COLOR_BLUE ? COLOR_WHITE : COLOR_BLACK,
                  stage_colours[mark]);
    draw();
}

Screen::~Screen()
{
    endwin();
    delscreen(terminal_);
}

void Screen::show(std::vector<FlowRow> rows, std::string note)
{
    if (is_paused_)
        return;
    rows_ = std::move(rows);
    note_ = std::move(note);
    arrange();
    draw();
}

void Screen::select(std::ptrdiff_t index)
{
    if (rows_.empty())
        return;
    selected_ = std::clamp<std::ptrdiff_t>(index, 0, std::ssize(rows_) - 1);
    chosen_ = rows_[selected_].name;
}

void Screen::arrange()
{
    sort_rows(rows_, sort_);
    if (is_reversed_)
        std::ranges::reverse(rows_);
    const auto found =
        std::ranges::find_if(rows_, [&](const FlowRow& row) { return row.name == chosen_; });
    selected_ = found == rows_.end() ? 0 : found - rows_.begin();
}

bool Screen::take_key(Nanos patience)
{
    const Nanos began = now();
    timeout(static_cast<int>(patience / millisecond));
    const int key = getch();
    const auto at = static_cast<std::ptrdiff_t>(selected_);
    switch (key) {
    case ERR:
        // With no input to wait on, as after a hang-up, this would spin.
        if (patience > millisecond && now() - began < millisecond / 2)
            napms(static_cast<int>(patience / millisecond));
        return true;
    case 'q':
    case 'Q':
        return false;
    case KEY_UP:
    case 'k':
        select(at - 1);
        break;
    case KEY_DOWN:
    case 'j':
        select(at + 1);
        break;
    case KEY_PPAGE:
        select(at - LINES / 2);
        break;
    case KEY_NPAGE:
        select(at + LINES / 2);
        break;
    case KEY_ENTER:
    case '\n':
        if (!shows_histograms_)
            select(at);
        shows_histograms_ = !shows_histograms_ && !rows_.empty();
        break;
    case escape_key:
        shows_histograms_ = false;
        break;
    case 's':
        sort_ = static_cast<SortBy>((static_cast<size_t>(sort_) + 1) % sort_names.size());
        break;
    case 'r':
        is_reversed_ = !is_reversed_;
        break;
    case ' ':
        is_paused_ = !is_paused_;
        break;
    default:
        break;
    }
    arrange();
    draw();
    return true;
}

std::vector<Line> Screen::table(size_t width, size_t height)
{
    const size_t rows_shown = std::max<size_t>(height, 2) - 1;
    first_shown_ =
        std::clamp(first_shown_, selected_ + 1 - std::min(rows_shown, selected_ + 1), selected_);
    std::vector<Line> lines = lay_out_table(rows_, first_shown_, selected_, width, height);
    if (rows_.empty())
        lines.push_back({{"No program within the filters has sent or received through a NIC."}});
    return lines;
}

std::vector<Line> Screen::histograms(size_t width) const
{
    FlowName name = chosen_.value_or(FlowName{});
    std::vector<const FlowRow*> ways;
    for (const bool sent : {false, true}) {
        name.sent = sent;
        if (const auto row = std::ranges::find(rows_, name, &FlowRow::name); row != rows_.end())
            ways.push_back(&*row);
    }
    std::vector<Line> lines = lay_out_histograms(ways, width);
    lines.insert(lines.begin(),
                 {{fmt::format("{}[{}]{}, {}{}", name.process, name.pid,
                               name.container.empty() ? "" : " in " + name.container,
                               name.endpoint(), ways.empty() ? ": no messages lately" : "")}});
    return lines;
}

void Screen::draw()
{
    constexpr int frame_lines = 4;
    const auto width = static_cast<size_t>(std::max(COLS, 1));
    const auto height = static_cast<size_t>(std::max(LINES - frame_lines, 1));

    std::vector<Line> lines{
        {{fmt::format("Time on this host, by {}{}{}  {}", sort_names[static_cast<size_t>(sort_)],
                      is_reversed_ ? ", reversed" : "", is_paused_ ? ", PAUSED" : "", note_)}},
        {}};
    std::ranges::move(shows_histograms_ ? histograms(width) : table(width, height),
                      std::back_inserter(lines));
    lines.resize(height + 2);
    lines.push_back(shows_histograms_ ? Line{{"Both axes are logarithmic."}} : lay_out_legend());
    lines.push_back(
        {{shows_histograms_
              ? "Enter back  Up/Down other flow  Space pause  q quit"
              : "Enter histograms  Up/Down select  s sort  r reverse  Space pause  q quit"}});

    erase();
    for (int row = 0; row < LINES && row < std::ssize(lines); row++)
        draw_line(row, lines[row]);
    refresh();
}

} // namespace wirelat
