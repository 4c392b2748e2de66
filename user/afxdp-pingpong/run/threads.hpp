// SPDX-License-Identifier: MIT
// Which thread runs where.
#pragma once

#include "user/afxdp-pingpong/run/options.hpp"

#include <condition_variable>
#include <functional>
#include <thread>

namespace wirelat {

/// Those that the process began with, the NIC's own node first.
std::vector<unsigned> usable_cpus(const Interface& interface);

class Cpus {
public:
    /// Moves the calling thread to the first worker's, so that its memory lands on that node.
    Cpus(const CommonOptions& options, const Interface& interface);

    [[nodiscard]] uint32_t threads() const { return threads_; }

    /// Empty if the one thread may run anywhere.
    [[nodiscard]] const std::vector<unsigned>& workers() const { return workers_; }

    /// Where whatever is not timed keeps out of the workers' way.
    [[nodiscard]] const std::vector<unsigned>& others() const { return others_; }

    /// Calls `work` with each thread's number, on its CPU. The calling thread is number 0. One that
    /// throws stops the others.
    void run(const std::function<void(uint32_t)>& work) const;

private:
    uint32_t threads_;
    std::vector<unsigned> workers_;
    std::vector<unsigned> others_;
};

/// Calls `tick` from a thread of its own: at `first`, and then at each time that it returns.
class Ticker {
public:
    Ticker(const Cpus& cpus, Nanos first, std::function<Nanos()> tick);

private:
    std::jthread thread_;
};

/// Shows on standard error how a run is getting on, once it has taken a while.
class Progress {
public:
    /// `describe` is called from another thread.
    Progress(const Cpus& cpus, std::function<std::string()> describe);
    Progress(const Progress&) = delete;
    ~Progress();

private:
    bool drawn_ = false;
    std::optional<Ticker> ticker_;
};

} // namespace wirelat
