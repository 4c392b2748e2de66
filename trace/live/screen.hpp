// SPDX-License-Identifier: MIT
#pragma once

#include "trace/live/layout.hpp"

struct screen;

namespace wirelat {

/// The live view at a terminal. It has the terminal for as long as it exists.
class Screen {
public:
    Screen();
    Screen(const Screen&) = delete;
    ~Screen();

    /// `note` goes at the top.
    void show(std::vector<FlowRow> rows, std::string note);

    /// Waits for a key, and acts on it. Returns false if it was the one to quit.
    bool take_key(Nanos patience);

private:
    void select(std::ptrdiff_t index);
    void arrange();
    void draw();
    [[nodiscard]] std::vector<Line> table(size_t width, size_t height);
    [[nodiscard]] std::vector<Line> histograms(size_t width) const;

    screen* terminal_;
    std::vector<FlowRow> rows_;
    std::string note_;
    SortBy sort_ = SortBy::p99;
    bool is_reversed_ = false;
    bool is_paused_ = false;
    bool shows_histograms_ = false;
    std::optional<FlowName> chosen_; ///< the selection stays with it as the rows move
    size_t selected_ = 0;
    size_t first_shown_ = 0;
};

} // namespace wirelat
