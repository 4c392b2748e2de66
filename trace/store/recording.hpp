// SPDX-License-Identifier: MIT
// What a recording holds. docs/recording-format.md describes the same tables.
#pragma once

#include "bpf/sampling.h"
#include "bpf/stages.h"
#include "user/system/address.hpp"
#include "user/system/clock.hpp"

#include <map>
#include <numeric>
#include <optional>
#include <vector>

namespace wirelat {

constexpr int recording_application_id = 0x574c4154; // "WLAT"
constexpr int recording_format = 1;

/// Which messages a recording keeps as slow ones.
struct SlowRule {
    Nanos threshold = 0;
    bool every_message = false; ///< and not only the sampled ones
};

struct Session {
    std::string host;
    std::string kernel;
    std::string boot_id; ///< recordings with the same one share a clock
    Nanos run = 0;       ///< when the recorder started: the same in all its files
    Nanos started = 0;
    Nanos ended = 0;                   ///< as far as it has been written
    Nanos wall_clock_offset = 0;       ///< add it to a stamp for Unix time
    bool complete = false;             ///< the file was closed in good order
    std::optional<SlowRule> slow_rule; ///< none if the recorder looked for no causes
};

/// From `since` on, one message in `one_in` was traced.
struct SampleStep {
    Nanos since;
    uint32_t one_in;
};

struct Endpoint {
    Address address{};
    uint16_t port = 0;

    bool operator==(const Endpoint&) const = default;
};

/// One host's end of the traffic between two endpoints, as its NIC sees them.
struct Flow {
    uint64_t id = 0;
    uint32_t netns = 0;
    bool is_tcp = false;
    Endpoint local;
    Endpoint remote;
    bool serves = false; ///< it chose its UDP port, or came from accept()
    bool af_xdp = false;
    uint32_t pid = 0;
    std::string process;
};

/// A doorbell or an RX interrupt. If it is bounded, the truth is up to `early` before or `late`
/// after.
struct NicStamp {
    wl_quality quality = WL_ABSENT;
    Nanos early = 0;
    Nanos late = 0;
    int16_t cpu = -1; ///< where a received packet came in; -1 if unknown
    int16_t queue = -1;
};

// What Message::stages holds. They add up to the time between the call and the NIC stamp.
namespace send_stage {
enum Index : uint8_t {
    stack = WL_SEND_STACK,
    buffer = WL_SEND_BUFFER,
    qdisc = WL_SEND_QDISC,
    driver = WL_SEND_DRIVER,
    count = WL_SEND_DRIVER + 1
};
}
namespace receive_stage {
enum Index : uint8_t {
    to_poll = WL_RECEIVE_TO_POLL,
    stack = WL_RECEIVE_STACK,
    socket_queue = WL_RECEIVE_SOCKET_QUEUE,
    wake_up = WL_RECEIVE_WAKE_UP,
    copy = WL_RECEIVE_COPY,
    count = WL_STAGES
};
}

using Stages = std::array<Nanos, receive_stage::count>;

/// A datagram, or a run of TCP bytes whose last one is followed.
struct Message {
    // The numbers are stored in recordings.
    static constexpr uint8_t sent = 1;
    static constexpr uint8_t burst = 2;   ///< the flow's previous message went the same way
    static constexpr uint8_t follows = 4; ///< it may be the reply to `after`
    static constexpr uint8_t head_only =
        8;                                 ///< the first byte of a long send, which has another row
    static constexpr uint8_t partial = 16; ///< the send goes on past `length`

    uint64_t id = 0; ///< rises with the time of the call
    uint64_t flow = 0;
    uint8_t flags = 0;
    uint32_t key = 0; ///< UDP: the digest. TCP: the first byte's sequence number.
    uint32_t length = 0;
    uint32_t size = 0; ///< the bytes of the whole datagram or send
    uint16_t ip_id = 0;
    uint32_t after = 0;
    Nanos call = 0;              ///< the send was entered, or the receive returned
    std::optional<NicStamp> nic; ///< none if a sent message was never seen to leave
    Stages stages{};
    int16_t reader_cpu = -1; ///< where a receive returned

    [[nodiscard]] bool is(uint8_t flag) const { return (flags & flag) != 0; }
    [[nodiscard]] Nanos in_host() const { return std::reduce(stages.begin(), stages.end()); }
    [[nodiscard]] Nanos nic_time() const { return is(sent) ? call + in_host() : call - in_host(); }
    [[nodiscard]] uint32_t end() const { return key + length; }

    /// What both hosts call it, if they cut a TCP stream at the same place.
    [[nodiscard]] uint64_t name(bool is_tcp) const
    {
        return is_tcp ? end() : uint64_t{key} << 32 | uint64_t{length} << 16 | ip_id;
    }

    /// False for one that is stored only because it may be a reply.
    [[nodiscard]] bool is_sampled(bool is_tcp, uint32_t one_in) const
    {
        if (!is_tcp)
            return wl_samples_digest(key, one_in) != 0;
        return !is(head_only) && wl_sampled_span(end() - 1, 1, one_in) != 0;
    }
};

/// What the recorder could not follow, by reason.
using Counters = std::map<std::string, uint64_t>;

/// Packets of one kind that the kernel dropped.
struct DropKind {
    std::string reason;
    std::string protocol;
    std::string source;
    std::string destination;
    uint16_t port = 0;

    auto operator<=>(const DropKind&) const = default;
};

struct Accounts {
    Counters gaps;
    std::map<DropKind, uint64_t> drops;
};

class RecordingSink {
public:
    virtual ~RecordingSink() = default;
    virtual void add(const Flow& flow) = 0;
    virtual void add(const Message& message) = 0;

    /// No more messages of this flow will come.
    virtual void forget_flow(uint64_t /*id*/) {}
};

} // namespace wirelat
