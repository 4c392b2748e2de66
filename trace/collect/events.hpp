// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/assembler.hpp"
#include "trace/collect/probes.hpp"
#include "trace/collect/stamp_rings.hpp"

namespace wirelat {

/// Reads each name as soon as its process is heard of, since it may be gone when it is stored.
class ProcessNames {
public:
    const std::string& operator()(uint32_t pid);

    /// For a process that is gone.
    void learn(uint32_t pid, const std::string& name);

    void expire(Nanos time)
    {
        names_.forget_unused(time, [](const std::string&) {});
    }

private:
    static constexpr size_t most_names = 65'536;

    Recent<uint32_t, std::string> names_{most_names};
};

/// Merges the probes' events with libwirelat's, in order of time.
class Events {
public:
    /// Often enough that no ring fills.
    static constexpr Nanos poll_interval = 10 * millisecond;

    /// A stamp is published a little after it is taken, or much later if its thread is preempted.
    static constexpr Nanos settling_time = 200 * millisecond;

    /// Few enough that no ring fills while they are stored.
    static constexpr size_t a_turn = 4096;

    Events(const Scope& scope, Probes& probes, Nanos started);

    /// Empties the rings. Returns how many steps a sample of `one_in` traced.
    uint64_t drain(uint32_t one_in);

    /// Feeds a turn's worth of the events up to `limit`, and returns how many. `advance` gets each
    /// one's time first, and `limit` once they are all fed.
    size_t feed(Assembler& assembler, Nanos limit, const std::function<void(Nanos)>& advance);

    void forget_closed_ports();
    [[nodiscard]] bool has_ports() const { return !stamps_.rings.empty(); }
    [[nodiscard]] uint64_t lost_by_ports() const { return stamps_.lost(); }

    ProcessNames names;

private:
    void publish_library_ports();
    Backlog* earliest_backlog();

    const Scope& scope_;
    Probes& probes_;
    StampRings stamps_;
};

} // namespace wirelat
