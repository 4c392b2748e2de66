// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/backlog.hpp"
#include "trace/collect/scope.hpp"
#include "trace/store/recording.hpp"

#include <vector>

namespace wirelat {

/// The BPF probes. Nothing is pinned, so they go with the process, however it ends.
class Probes {
public:
    /// With `generic`, our driver is traced as any other.
    Probes(const Scope& scope, uint32_t sample, bool generic);
    Probes(const Probes&) = delete;
    ~Probes();

    void detach();

    /// Whether our driver was loaded, so that its tracepoints are attached.
    [[nodiscard]] bool traces_driver() const { return traces_driver_; }

    /// Sleeps for `longest`, or until a signal or a new AF_XDP socket.
    void wait(Nanos longest) const;

    /// Moves events to the backlog. Returns how many traced steps they tell of, for a Governor.
    uint64_t drain();

    void set_sample(uint32_t one_in);

    /// Traces these ports whole, and answers the hellos so far.
    void set_library_ports(std::span<const uint16_t> ports);

    [[nodiscard]] Accounts accounts() const;

    Backlog backlog;
    std::vector<uint32_t> greeted; ///< processes that have made an AF_XDP socket

private:
    struct Handles;

    void attach(bool generic);
    void take(const wl_event& event);

    std::unique_ptr<Handles> handles_;
    bool traces_driver_ = false;
    uint32_t hellos_ = 0;
    uint64_t traced_ = 0;
};

} // namespace wirelat
