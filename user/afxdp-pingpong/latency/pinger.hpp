// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/latency/sample_log.hpp"
#include "user/afxdp-pingpong/results/results.hpp"

namespace wirelat {

struct Limits {
    uint64_t count;
    Nanos time;
};

struct PingPlan {
    sockperf::Sizes sizes = default_sizes;
    Load load; ///< unless it is paced, one request is in flight at a time
    Limits warm_up{1'000, 500 * millisecond};
    Limits run{100'000, 10 * second};
    Nanos timeout = second;
    std::optional<uint64_t> in_flight;
    bool sleeps = false;

    /// The message itself is to come back, and not a reply to it.
    std::optional<LoopbackOptions> loopback;
};

/// Times messages from one engine until they, or their replies, reach another or the same.
class Pinger {
public:
    Pinger(Engine& out, Engine& in) : out_(out), in_(in) {}

    /// Fills `point`, also with what there is so far if it throws. False if the peer fell silent.
    bool measure(const PingPlan& plan, LatencyPoint& point, SampleLog* log = nullptr);

    /// For a progress line. Another thread may ask.
    [[nodiscard]] uint64_t answered() const { return answered_.load(std::memory_order_relaxed); }

private:
    void begin(Limits limits);
    void conclude();

    bool run_closed(Limits limits);
    bool exchange();
    Messages draft(size_t count);
    void write(Messages drafts);

    bool run_open(Limits limits);
    size_t allowance();
    size_t send_due(Schedule& schedule, size_t most);
    [[nodiscard]] Nanos wait_before(Nanos due) const;
    [[nodiscard]] bool has_fallen_silent();
    void await_stragglers();

    /// Takes what comes within `timeout`. False if nothing did.
    bool collect(Nanos timeout);
    void record(uint64_t sequence, Nanos start);

    Engine& out_;
    Engine& in_;
    Tally tally_;
    std::atomic<uint64_t> answered_ = 0;

    PingPlan plan_;
    LatencyPoint* point_ = nullptr;
    SampleLog* log_ = nullptr;
    std::vector<uint8_t> copy_;
    std::vector<Histogram> slices_;
    size_t slice_ = 0;
    Limits slice_length_{};
    uint64_t earlier_bad_checksums_ = 0;

    Nanos began_ = 0;
    Nanos latest_ = 0; ///< the last reading of the clock
    Nanos heard_ = 0;
    Nanos last_sent_ = 0;
    Nanos fastest_ = never;
    Nanos held_until_ = 0;
};

} // namespace wirelat
