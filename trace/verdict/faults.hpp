// SPDX-License-Identifier: MIT
// Names what is wrong, and only where the evidence covers most of the delay.
#pragma once

#include "trace/verdict/evidence.hpp"

namespace wirelat {

enum class Fault : uint8_t {
    cpu_held,
    cgroup_throttle,
    softirq_backlog,
    idle_wake_up,
    qdisc,
    send_buffer,
    packet_loss,
    slow_reader,
    slow_server,
    slow_hop,
    recorder, ///< our own process held the CPU, which is no fault of the host
};

struct FaultWords {
    const char* key;
    const char* label;
    const char* statement; ///< of the host {0} and the culprit {1}, which may be empty
    const char* remedy;
};

const FaultWords& words_for(Fault fault);

struct Blame {
    Fault fault;
    std::optional<Role> host; ///< none for the way between the hosts
    std::string culprit;      ///< any bytes, or none
};

struct Explanation {
    size_t stage; ///< where most of the delay is
    std::optional<Blame> blame;
};

/// Explains one of a profile's slowest trips, by the rules for a whole run.
Explanation explain(const Trip& trip, const RoundTrip& usual, const Evidence& evidence);

/// A fault is named if it was seen this often, and hits enough trips to move p99.9.
constexpr uint64_t least_incidents = 5;
constexpr double least_incident_share = 0.001;

enum class Harm : uint8_t { median, tail, loss };

inline constexpr std::array harm_names{"median", "tail", "loss"};

struct Charge {
    Blame blame;
    Harm harm;
    double share; ///< of the trips that it delays, or of the messages that are lost
    Nanos delay;  ///< of those trips, on average
    bool has_other_culprits = false;
};

/// The faults that matter: the median's, then the tail's by the time they cost, then losses.
std::vector<Charge> find_faults(const Profile& profile, const Evidence& evidence);

} // namespace wirelat
