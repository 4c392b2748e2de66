// SPDX-License-Identifier: MIT
// Relates the recordings' clocks by the messages that they share, so the hosts' need not agree.
#pragma once

#include "trace/join/conversations.hpp"

namespace wirelat {

/// What one clock reads less what another does.
struct Offset {
    Nanos value = 0;
    Nanos error = 0; ///< the truth is no further off than this
};

/// The tightest bound from above on a quantity that changes steadily over a few seconds, given
/// points that are each known to lie on or above it.
class Ceiling {
public:
    struct Point {
        Nanos time;
        Nanos value;
    };

    explicit Ceiling(std::vector<Point> points);

    [[nodiscard]] bool empty() const { return points_.empty(); }
    [[nodiscard]] Nanos at(Nanos time);

private:
    const std::vector<Point>& hull_around(Nanos cell);

    std::vector<Point> points_;
    std::map<Nanos, std::vector<Point>> hulls_;
};

struct ClockComparison {
    size_t from;
    size_t to;
    Offset offset; ///< in the middle of their common time
    std::optional<double> drift_ppm;
};

class Clocks {
public:
    Clocks(const Recordings& recordings, const Conversations& conversations, Landmarks& landmarks);

    /// Puts a recording roughly on the first one's clock, to read them side by side. No reported
    /// time depends on it.
    [[nodiscard]] Nanos shift(size_t recording) const { return shifts_[recording]; }

    /// The most by which two shifted times can be out of order.
    [[nodiscard]] Nanos slack() const { return slack_; }

    /// `to`'s clock less `from`'s, at `time` by `from`'s. No message arrives before it leaves, so
    /// those going each way bound it from one side. None unless some went both ways.
    std::optional<Offset> offset(size_t from, size_t to, Nanos time);

    /// For each pair of different clocks that offset() was asked about.
    std::vector<ClockComparison> comparisons();

private:
    struct Pair {
        Ceiling above;
        Ceiling below; ///< of the negated offset
        Nanos first;
        Nanos last;
    };

    [[nodiscard]] bool are_one(size_t one, size_t other) const;
    std::vector<Ceiling::Point> differences(size_t from, size_t to, bool forward);
    std::optional<Offset> rough_offset(size_t from, size_t to);
    Pair& pair_of(size_t from, size_t to);

    const Conversations& conversations_;
    Landmarks& landmarks_;
    std::vector<size_t> clock_of_; ///< the first recording with the same clock
    std::vector<Nanos> shifts_;
    Nanos slack_ = 0;
    std::map<std::pair<size_t, size_t>, Pair> pairs_;
};

} // namespace wirelat
