// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/backlog.hpp"
#include "trace/collect/scope.hpp"
#include "trace/store/slow_message.hpp"

#include <functional>
#include <vector>

namespace wirelat {

struct ProbeOptions {
    enum class Tallies : uint8_t { none, by_name, by_pid_and_server };

    std::optional<uint32_t> sample; ///< none for no events of the messages' steps
    bool follows_library = false;   ///< report the steps of its ports' messages, all of them
    bool generic = false;           ///< trace our driver as any other
    std::optional<SlowRule> slow_rule;
    Tallies tallies = Tallies::none; ///< of every message
};

/// The BPF probes. Nothing is pinned, so they go with the process, however it ends.
class Probes {
public:
    using Drops = decltype(Accounts::drops);
    using TallyVisitor = std::function<void(const wl_tally_key&, const wl_tally&)>;

    Probes(const Scope& scope, const ProbeOptions& options);
    Probes(const Probes&) = delete;
    ~Probes();

    void detach();

    /// Whether our driver was loaded, so that its tracepoints are attached.
    [[nodiscard]] bool traces_driver() const { return traces_driver_; }

    /// Sleeps for `longest`, or until a signal or a new AF_XDP socket.
    void wait(Nanos longest) const;

    /// Moves events to the backlog, and slow messages to `slow`. Returns how many traced steps
    /// the events tell of, for a Governor.
    uint64_t drain();

    void set_sample(uint32_t one_in);

    /// Traces these ports whole, and answers the hellos so far.
    void set_library_ports(std::span<const uint8_t, WL_PORTS / 8> bits);

    /// Visits what was counted since the last call. A key with port 0 has what found no room.
    void take_tallies(const TallyVisitor& visit);

    /// The last part of its path. Empty for the root, or if it is forgotten.
    [[nodiscard]] std::string cgroup_name(uint64_t cgroup) const;

    [[nodiscard]] SlowMessage explain(const wl_slow& message) const;
    [[nodiscard]] Accounts accounts() const;

    /// Empties the table of drops, which makes room for new kinds. Returns what it held.
    Drops take_drops();

    /// drain() stops once `slow` has this many.
    static constexpr size_t slow_a_turn = 4096;

    Backlog backlog;
    std::vector<wl_slow> slow;
    std::vector<uint32_t> greeted; ///< processes that have made an AF_XDP socket

private:
    struct Handles;

    void attach(const ProbeOptions& options);
    template <typename Read>
    Drops read_drops(Read read) const;
    void take(const wl_event& event);

    std::unique_ptr<Handles> handles_;
    bool traces_driver_ = false;
    uint32_t hellos_ = 0;
    uint64_t traced_ = 0;
};

} // namespace wirelat
