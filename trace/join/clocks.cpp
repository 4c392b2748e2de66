// SPDX-License-Identifier: MIT
#include "trace/join/clocks.hpp"

#include <algorithm>
#include <cmath>

namespace wirelat {
namespace {

/// Drift is taken to be steady over three of these.
constexpr Nanos cell_width = second;

/// What NTP may slew two clocks apart by: one part in this many.
constexpr Nanos fastest_drift = 1'000;

constexpr Nanos least_rough_error = 5 * millisecond;
constexpr Nanos wall_clock_error = second;

using Point = Ceiling::Point;

double slope(const Point& from, const Point& to)
{
    return static_cast<double>(to.value - from.value) / static_cast<double>(to.time - from.time);
}

} // namespace

Ceiling::Ceiling(std::vector<Point> points) : points_(std::move(points))
{
    std::ranges::sort(points_, {},
                      [](const Point& point) { return std::pair(point.time, point.value); });
    const auto repeats = std::ranges::unique(points_, {}, &Point::time);
    points_.erase(repeats.begin(), repeats.end());
}

// A line that passes under every point also passes under their convex hull.
const std::vector<Point>& Ceiling::hull_around(Nanos cell)
{
    const auto [entry, is_new] = hulls_.try_emplace(cell);
    std::vector<Point>& hull = entry->second;
    if (!is_new)
        return hull;

    auto point = std::ranges::lower_bound(points_, (cell - 1) * cell_width, {}, &Point::time);
    for (; point != points_.end() && point->time < (cell + 2) * cell_width; point++) {
        while (hull.size() >= 2 && slope(hull.end()[-2], hull.back()) >= slope(hull.back(), *point))
            hull.pop_back();
        hull.push_back(*point);
    }
    return hull;
}

Nanos Ceiling::at(Nanos time)
{
    const std::vector<Point>& hull = hull_around(time / cell_width);

    // Any point at all gives a bound, if the fastest drift is allowed for. That is what holds
    // at the ends of the traffic and in its pauses.
    Nanos bound = never;
    const auto allow_drift_from = [&](const Point& point) {
        bound = std::min(bound, point.value + std::abs(time - point.time) / fastest_drift + 1);
    };

    const auto after = std::ranges::upper_bound(hull, time, {}, &Point::time);
    if (after != hull.begin() && after != hull.end()) {
        const Point& before = after[-1];
        bound = before.value + std::llround(std::ceil(slope(before, *after) *
                                                      static_cast<double>(time - before.time)));
    } else {
        const auto next = std::ranges::upper_bound(points_, time, {}, &Point::time);
        if (next != points_.end())
            allow_drift_from(*next);
        if (next != points_.begin())
            allow_drift_from(next[-1]);
    }
    std::ranges::for_each(hull, allow_drift_from);
    return bound;
}

Clocks::Clocks(const Recordings& recordings, const Conversations& conversations,
               Landmarks& landmarks)
    : conversations_(conversations), landmarks_(landmarks)
{
    for (const RecordingReader& recording : recordings) {
        const std::string& boot_id = recording.session().boot_id;
        const auto same = std::ranges::find_if(recordings, [&](const RecordingReader& other) {
            return &other == &recording || (!boot_id.empty() && other.session().boot_id == boot_id);
        });
        clock_of_.push_back(same - recordings.begin());
    }

    // Outwards from the first recording, each aligned one aligns those it shares traffic with.
    std::vector<std::optional<Offset>> aligned(recordings.size());
    aligned[0] = Offset{};
    for (std::deque<size_t> frontier{0}; !frontier.empty(); frontier.pop_front()) {
        const size_t known = frontier.front();
        const Offset base = aligned[known].value_or(Offset{});
        for (size_t other = 0; other < recordings.size(); other++) {
            const auto step = aligned[other] ? std::nullopt : rough_offset(known, other);
            if (step) {
                aligned[other] = {base.value - step->value, base.error + step->error};
                frontier.push_back(other);
            }
        }
    }

    // Now, so that offset() reads no file while the join's other threads do.
    for (size_t index = 0; index < recordings.size(); index++)
        if (!are_one(0, index))
            landmarks.index_all();

    for (size_t index = 0; index < recordings.size(); index++) {
        const Nanos by_wall_clock = recordings[index].session().wall_clock_offset -
                                    recordings[0].session().wall_clock_offset;
        const Offset shift = aligned[index].value_or(Offset{by_wall_clock, wall_clock_error});
        shifts_.push_back(shift.value);
        slack_ = std::max(slack_, 2 * shift.error);
    }
}

bool Clocks::are_one(size_t one, size_t other) const
{
    return clock_of_[one] == clock_of_[other];
}

/// `to`'s stamp less `from`'s, for the messages that went forward, or else back.
std::vector<Point> Clocks::differences(size_t from, size_t to, bool forward)
{
    const auto [sender, receiver] = forward ? std::pair(from, to) : std::pair(to, from);
    std::vector<Point> points;
    for (const Landmark& landmark : landmarks_.from_to(sender, receiver)) {
        const Nanos at_from = (forward ? landmark.sent : landmark.received).time;
        const Nanos at_to = (forward ? landmark.received : landmark.sent).time;
        if (conversations_.are_peers(sender, receiver, landmark))
            points.push_back({at_from, at_to - at_from});
    }
    return points;
}

std::optional<Offset> Clocks::rough_offset(size_t from, size_t to)
{
    if (are_one(from, to))
        return Offset{};
    std::vector<Nanos> values;
    for (const bool forward : {true, false})
        for (const Point& point : differences(from, to, forward))
            values.push_back(point.value);
    if (values.empty())
        return std::nullopt;

    // The spread covers drift. Its very ends may be chance twins, so they are left out.
    const auto ranked = [&](size_t rank) {
        std::ranges::nth_element(values, values.begin() + static_cast<ptrdiff_t>(rank));
        return values[rank];
    };
    const size_t trimmed = values.size() / 50;
    return Offset{ranked(values.size() / 2),
                  ranked(values.size() - 1 - trimmed) - ranked(trimmed) + least_rough_error};
}

Clocks::Pair& Clocks::pair_of(size_t from, size_t to)
{
    if (const auto known = pairs_.find({from, to}); known != pairs_.end())
        return known->second;

    // A single chance twin that seemed to arrive early would drag a bound with it.
    const Offset rough = rough_offset(from, to).value_or(Offset{});
    Nanos first = never;
    Nanos last = 0;
    const auto ceiling = [&](bool forward) {
        std::vector<Point> points = differences(from, to, forward);
        std::erase_if(points, [&](const Point& point) {
            return std::abs(point.value - rough.value) > rough.error;
        });
        for (Point& point : points) {
            point.value = forward ? point.value : -point.value;
            first = std::min(first, point.time);
            last = std::max(last, point.time);
        }
        return Ceiling(std::move(points));
    };
    Pair pair{ceiling(true), ceiling(false), first, last};
    return pairs_.emplace(std::pair(from, to), std::move(pair)).first->second;
}

std::optional<Offset> Clocks::offset(size_t from, size_t to, Nanos time)
{
    if (are_one(from, to))
        return Offset{};
    Pair& pair = pair_of(from, to);
    if (pair.above.empty() || pair.below.empty())
        return std::nullopt;

    // They cross if a clock's rate jumped, and then neither holds.
    const Nanos most = pair.above.at(time);
    const Nanos least = -pair.below.at(time);
    if (most < least)
        return std::nullopt;
    return Offset{std::midpoint(least, most), (most - least + 1) / 2};
}

std::vector<ClockComparison> Clocks::comparisons()
{
    std::vector<ClockComparison> comparisons;
    for (auto& [ends, pair] : pairs_) {
        const auto [from, to] = ends;
        if (pair.above.empty() || pair.below.empty() || (from > to && pairs_.contains({to, from})))
            continue;
        const Nanos tenth = (pair.last - pair.first) / 10;
        const auto early = offset(from, to, pair.first + tenth);
        const auto middle = offset(from, to, pair.first + 5 * tenth);
        const auto late = offset(from, to, pair.last - tenth);
        if (!middle)
            continue;
        ClockComparison& comparison = comparisons.emplace_back(ClockComparison{from, to, *middle});
        if (early && late && tenth >= 10 * millisecond)
            comparison.drift_ppm = 1e6 * slope({tenth, early->value}, {9 * tenth, late->value});
    }
    return comparisons;
}

} // namespace wirelat
