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
    explicit Probes(const Scope& scope);
    Probes(const Probes&) = delete;
    ~Probes();

    void detach();

    /// Whether our driver was loaded, so that its tracepoints are attached.
    [[nodiscard]] bool traces_driver() const { return traces_driver_; }

    /// Sleeps for `longest`, or until a signal or a new AF_XDP socket.
    void wait(Nanos longest) const;

    /// Moves events to the backlog. Returns false if it had to leave some.
    bool drain();

    [[nodiscard]] Counters counters() const;

    Backlog backlog;
    std::vector<uint32_t> greeted; ///< processes that have made an AF_XDP socket

private:
    struct Handles;

    void attach();

    std::unique_ptr<Handles> handles_;
    bool traces_driver_ = false;
};

} // namespace wirelat
