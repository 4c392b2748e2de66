// SPDX-License-Identifier: MIT
// A message that took long on one host, and what the evidence says held it up.
//
// A recording has one for each sampled message that took over its SlowRule's threshold or, after
// --slower-than, for each such message, sampled or not. Read them with
// RecordingReader::for_each_slow_message().
//
// One that is in `messages` too has the same `flow`, direction and `call` there, so that is how an
// exchange finds its causes. Several can share those three: the datagrams of one call, or the
// repeats of one TCP segment, each of which counts its `lost` from the first copy.
//
// A quiet host has a few as well. A cause explains a tail only if the `explained` times of that
// tail's messages make up most of it.
#pragma once

#include "trace/store/gaps.hpp"
#include "trace/store/recording.hpp"

namespace wirelat {

/// The comments say what SlowMessage::culprit then holds.
enum class Cause : uint8_t {
    unexplained,
    cpu_held,        ///< the task that had the CPU for longest
    cgroup_throttle, ///< the cgroup whose quota ran out
    softirq_backlog, ///< the CPU, as "CPU 3"
    idle_wake_up,    ///< the CPU
    qdisc,           ///< its kind and its device, as "tbf on eth0"
    send_buffer,
    retransmit,
    slow_reader, ///< the reading process
};

/// In the order of Cause. The names are stored in recordings.
inline constexpr std::array causes{
    Reason{"unexplained", "unexplained"},
    Reason{"cpu_held", "another task held the CPU"},
    Reason{"cgroup_throttle", "its cgroup was throttled"},
    Reason{"softirq_backlog", "the softirq had a backlog"},
    Reason{"idle_wake_up", "the CPU was waking from idle"},
    Reason{"qdisc", "it waited in the qdisc"},
    Reason{"send_buffer", "its send slept, or TCP held it back for its window, pacing or Nagle"},
    Reason{"retransmit", "it waited for a TCP retransmit"},
    Reason{"slow_reader", "its reader was busy with something else"},
};

constexpr const Reason& reason_for(Cause cause)
{
    return causes[static_cast<size_t>(cause)];
}

struct SlowMessage {
    uint64_t flow = 0;
    bool sent = false;
    uint32_t size = 0;
    Nanos call = 0;  ///< the send was entered, or the receive returned
    Stages stages{}; ///< by send_stage or receive_stage

    /// After a send's stages, until it was sent again; or before a receive's, until an earlier
    /// segment came. A round trip has this time in its fabric.
    Nanos lost = 0;

    /// After a receive's stages: its thread had the message but no CPU. A round trip has this time
    /// in the server's app, and a client's lies just past the round trip's end.
    Nanos stalled = 0;

    Cause cause = Cause::unexplained;
    std::string culprit; ///< may be empty; any bytes, so escape it
    Nanos explained = 0; ///< the part of total() that the evidence for `cause` covers

    [[nodiscard]] Nanos in_stages() const { return std::reduce(stages.begin(), stages.end()); }
    [[nodiscard]] Nanos total() const { return in_stages() + lost + stalled; }
    [[nodiscard]] Nanos began() const { return sent ? call : call - in_stages() - lost; }

    bool operator==(const SlowMessage&) const = default;
};

} // namespace wirelat
