// SPDX-License-Identifier: MIT
// What each command found, as plain data.
#pragma once

#include "user/afxdp-pingpong/judging/judge.hpp"
#include "user/afxdp-pingpong/run/rig.hpp"
#include "user/afxdp-pingpong/traffic/tally.hpp"
#include "user/measure/confidence.hpp"
#include "user/measure/histogram.hpp"

namespace wirelat {

/// One size at one rate.
struct LatencyPoint {
    sockperf::Sizes sizes;
    Load load;
    PingCounts counts;
    uint64_t held_back = 0; ///< requests that had to wait for replies to earlier ones
    uint64_t unsent = 0;    ///< requests that were due, and had not left when the run ended
    Nanos elapsed = 0;
    Histogram times;
    Histogram send_lag; ///< from due to sent; it is a part of the times

    /// Over each tenth of the run. They show how far the figures wander.
    std::vector<Nanos> slice_p50;
    std::vector<Nanos> slice_p99;
};

struct LatencyResult {
    bool one_way = false;
    bool is_sweep = false;
    std::string subject; ///< from where to where
    RunFacts facts;
    std::vector<LatencyPoint> points;
    std::string breakdown; ///< latency-breakdown's report, as text or as JSON
};

/// A stretch of a stream. Each count is what the stretch added.
struct Interval {
    Nanos start = 0; ///< since the first message
    Nanos length = 0;
    uint64_t messages = 0;
    uint64_t payload_bytes = 0;
    uint64_t wire_bytes = 0;

    // As a sink finds them.
    int64_t lost = 0;
    uint64_t reordered = 0;
    uint64_t duplicate = 0;
    uint64_t unsequenced = 0;

    // As the kernel counts them. The NIC's are of all its traffic.
    uint64_t nic_drops = 0;
    uint64_t ring_drops = 0;
    uint64_t socket_drops = 0;

    Nanos watched = 0; ///< the time over which the next three were counted
    Nanos cpu_time = 0;
    Nanos host_cpu_time = 0;
    std::optional<uint64_t> interrupts;

    [[nodiscard]] double per_second(uint64_t count) const
    {
        return length > 0 ? static_cast<double>(count) * second / static_cast<double>(length) : 0;
    }
    [[nodiscard]] double cpus(Nanos time) const
    {
        return watched > 0 ? static_cast<double>(time) / static_cast<double>(watched) : 0;
    }
    /// The kernel counts the host's time in ticks of 10 ms, so a short look tells nothing.
    [[nodiscard]] std::optional<double> host_cpus() const
    {
        return watched < 200 * millisecond ? std::nullopt : std::optional(cpus(host_cpu_time));
    }
    [[nodiscard]] std::optional<double> interrupts_per_second() const
    {
        if (!interrupts)
            return std::nullopt;
        return cpus(static_cast<Nanos>(*interrupts)) * second;
    }
    [[nodiscard]] int64_t lost_elsewhere() const
    {
        return std::max<int64_t>(lost - static_cast<int64_t>(nic_drops + ring_drops + socket_drops),
                                 0);
    }
};

struct StreamResult {
    bool receives = false;
    std::string subject;
    RunFacts facts;
    double line_bits = 0; ///< a second, or 0 if unknown
    std::optional<sockperf::Sizes> sizes;
    double rate = 0; ///< that was asked for, or 0
    uint64_t flows = 0;
    Interval total;
    std::vector<Interval> intervals;
    std::vector<uint64_t> by_thread;
};

/// A stream of one rate, counted at both ends.
struct Trial {
    double rate; ///< that was asked for; 0 is flat out
    uint64_t sent;
    uint64_t received;
    Nanos elapsed;

    [[nodiscard]] double per_second(uint64_t count) const
    {
        return static_cast<double>(count) * second /
               static_cast<double>(std::max<Nanos>(elapsed, 1));
    }
};

struct SearchResult {
    std::string subject;
    RunFacts facts;
    sockperf::Sizes sizes;
    double line_bits;
    double wire_bytes; ///< of a mean message
    std::vector<Trial> trials;
    double best = 0; ///< the highest rate with no loss
    bool sender_limited = false;
    bool interrupted = false;
};

struct Candidate {
    std::string flags; ///< what sets it apart from the defaults
    Estimate figure;
    bool is_finalist = false;
    bool is_as_good = false; ///< as the winner, as far as the rounds can tell
};

struct SweepResult {
    std::string subject;
    std::string goal;
    HostSettings host;
    std::vector<Candidate> ranking;
    std::vector<std::pair<std::string, std::string>> left_out; ///< flags, and why
    std::string command;

    [[nodiscard]] std::string format(double figure) const
    {
        return goal == "pps" ? format_rate(figure, "pps") : format_duration(std::llround(figure));
    }
};

struct Comparison {
    struct Compared {
        std::string name;
        Figure::Kind kind;
        Judgement judgement;
    };
    struct Setting {
        std::string name;
        std::string before;
        std::string after;
    };

    std::vector<Compared> figures;
    std::vector<Setting> settings; ///< those that differ

    /// Worse if any figure is.
    [[nodiscard]] Outcome change() const
    {
        Outcome all = Outcome::none;
        for (const Compared& figure : figures)
            all = std::max(all, figure.judgement.change);
        return all;
    }
};

struct ServerResult {
    RunFacts facts;
    uint64_t answered = 0;
    uint64_t unanswered = 0; ///< requests whose reply could not be sent
    uint64_t one_way = 0;
    uint64_t ignored = 0;
};

struct Direction {
    std::string from;
    std::string to;
    uint64_t forwarded = 0;
    uint64_t bytes = 0;
    uint64_t dropped = 0;
};

struct ForwardResult {
    std::array<Direction, 2> directions;
    HostSettings host;
};

} // namespace wirelat
