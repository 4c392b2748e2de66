// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/timings.hpp"

#include <map>
#include <string>

namespace wirelat {

/// A flow as Prometheus knows it. With all of these empty, it stands for the other flows.
struct Labels {
    std::string process;
    std::string container;
    uint16_t port = 0;
    bool is_tcp = false;
    bool serves = false;

    auto operator<=>(const Labels&) const = default;
};

/// The histograms since the start, under a bounded number of label sets.
///
/// A flow keeps its labels until it has been silent a long while, so series neither flap nor pile
/// up in Prometheus. The busiest newcomers get the free sets, and the rest count as other flows.
class LabelSets {
public:
    struct Flow {
        std::array<Timings, 2> ways; ///< received and sent
        Nanos last_heard = 0;
    };

    static constexpr Nanos longest_silence = 600 * second;

    explicit LabelSets(size_t limit) : limit_(limit) {}

    void add(const Labels& labels, bool sent, const wl_tally& tally);

    /// Decides on the flows that are new since the last call.
    void settle(Nanos time);

    [[nodiscard]] const std::map<Labels, Flow>& flows() const { return flows_; }
    [[nodiscard]] const Flow& others() const { return others_; }
    [[nodiscard]] size_t limit() const { return limit_; }

private:
    size_t limit_;
    Nanos time_ = 0;
    std::map<Labels, Flow> flows_;
    std::multimap<Labels, std::pair<bool, wl_tally>> newcomers_;
    Flow others_;
};

} // namespace wirelat
