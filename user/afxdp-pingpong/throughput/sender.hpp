// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/throughput/meter.hpp"
#include "user/afxdp-pingpong/traffic/capture.hpp"

namespace wirelat {

struct SendPlan {
    sockperf::Sizes sizes = default_sizes;
    const Capture* capture = nullptr; ///< to send in place of our own messages
    Load load;
    uint64_t count = UINT64_MAX;
    Nanos time = never;
};

/// Sends one thread's share of a stream. Its flows take turns, a batch each.
class Sender {
public:
    Sender(const Rig& rig, uint32_t thread);

    /// Sequence numbers carry on from one call to the next.
    void run(const SendPlan& whole, Nanos start, Gauge& gauge);

private:
    [[nodiscard]] SendPlan share_of(const SendPlan& whole) const;
    size_t send_batch(const SendPlan& plan, size_t most, Traffic& traffic);
    void idle_until(Nanos due, Nanos time) const;

    const Rig& rig_;
    Engine& engine_;
    uint32_t thread_;
    uint32_t threads_;
    bool ipv4_;
    std::vector<uint64_t> sent_; ///< on each of its flows
    size_t turn_ = 0;
    std::array<uint32_t, largest_batch> lengths_{}; ///< of the drafts, which send() may move
};

/// A stream's options, ready to open a Rig with.
CommonOptions as_sender(const Options& options, const SendPlan& plan);

} // namespace wirelat
