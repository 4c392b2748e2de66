// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/containers.hpp"
#include "trace/collect/events.hpp"
#include "trace/live/live.hpp"

namespace wirelat {

/// This host's messages as they pass. The probes time those of sockets. They cannot see a
/// libwirelat port's calls, so its messages are put together here, as a recorder would.
class Watch final : RecordingSink {
public:
    struct Slow {
        wl_timeline timeline;
        SlowMessage message;
    };

    /// It keeps slow messages with options.slower_than, and otherwise tallies.
    explicit Watch(const LiveOptions& options);

    /// Does a turn's work. Returns how long it may be left alone.
    Nanos poll();

    /// Sleeps for `longest`, or until a signal or a new libwirelat port.
    void wait(Nanos longest) const { probes_.wait(longest); }

    /// Detaches, and takes in what is left.
    void finish();

    void take_tallies(const Probes::TallyVisitor& visit);
    const std::string& container_of(const wl_owner& owner) { return containers_.name_of(owner); }
    [[nodiscard]] Accounts accounts() const;

    std::vector<Slow> slow;

private:
    using TallyKey = Key<sizeof(wl_tally_key) / sizeof(uint64_t)>;

    void add(const Flow& flow) override;
    void add(const Message& message) override;
    void forget_flow(uint64_t id) override { port_flows_.erase(id); }
    bool work_until(Nanos limit);

    std::optional<Nanos> threshold_;
    Scope scope_;
    Probes probes_;
    Containers containers_;
    Events events_;
    Assembler assembler_;
    std::map<uint64_t, wl_timeline> port_flows_; ///< by id: what their messages have in common
    std::unordered_map<TallyKey, wl_tally, KeyHash> port_tallies_;
    uint64_t untimed_ = 0;
    Nanos fed_until_ = 0;
    Nanos tidied_ = 0;
};

} // namespace wirelat
