// SPDX-License-Identifier: MIT
#pragma once

#include "trace/report/findings.hpp"

namespace wirelat {

/// Is shown each trip as the join finds it, in every view.
class TripWatcher {
public:
    virtual ~TripWatcher() = default;
    virtual void add(const Exchange& exchange, const Trip& trip) = 0;
    virtual void add(const Transit& transit, const Trip& trip) = 0;
};

/// What is kept of an earlier run.
struct Baseline {
    Subject subject;
    Outline outline;
    uint64_t trips;
};

/// One run, from its files to the findings, which last as long as this does.
class Analysis final : JoinSink {
public:
    /// Refuses files that cannot be joined.
    explicit Analysis(const std::vector<std::string>& files);
    Analysis(const Analysis&) = delete;

    /// Call it once. Ctrl-C ends it early.
    Findings run(const std::vector<TripWatcher*>& watchers = {},
                 const std::optional<Baseline>& baseline = {});

    [[nodiscard]] const JoinContext& context() const { return context_; }

private:
    void add(const Exchange& exchange) override;
    void add(const Transit& transit) override;
    void unmatched_request(View view, Unmatched reason) override;
    void unmatched_message(Unmatched reason) override;

    Breakdown& of(View view, uint32_t sample = 1);
    [[nodiscard]] uint64_t messages(View view) const;
    Subject choose_subject();

    Recordings recordings_;
    Landmarks landmarks_;
    Conversations conversations_;
    Clocks clocks_;
    JoinContext context_;
    std::vector<TripWatcher*> watchers_;
    std::array<std::unique_ptr<Breakdown>, view_names.size()> views_;
    UnmatchedCounts unmatched_messages_{};
};

Baseline read_baseline(const std::vector<std::string>& files);

} // namespace wirelat
