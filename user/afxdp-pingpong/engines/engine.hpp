// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/plan.hpp"
#include "user/system/clock.hpp"
#include "user/system/interface.hpp"
#include "user/system/pages.hpp"

#include <memory>

namespace wirelat {

/// Its path tells senders apart.
using Message = wirelat_packet;
using Messages = std::span<Message>;

inline std::span<uint8_t> bytes_of(const Message& message)
{
    return {message.data, message.length};
}

constexpr uint32_t largest_batch = 1024;

enum class EngineKind : uint8_t { automatic, xsk, udp, tcp, xdp };

enum class Job : uint8_t {
    exchange,
    receive,
    send_slowly,
    send_mixed,
    send_alike, ///< many messages may go down the stack as one, to be cut apart by the NIC or
                ///< before it
};

struct Peer {
    Address address{};
    uint16_t port = 0;
    std::optional<Mac> mac; ///< if given, the kernel is asked for no route
};

struct EngineOptions {
    EngineKind kind = EngineKind::automatic;

    /// Every engine follows what concerns it. Each UDP port is a flow.
    PortPlan plan;
    std::optional<uint32_t> batch; ///< the most messages in one call

    /// A client's. Its engines send there, and receive only from there.
    std::optional<Peer> peer;

    Job job = Job::exchange;
    bool is_flat_out = false;

    [[nodiscard]] bool is_on_sockets() const
    {
        return kind == EngineKind::udp || kind == EngineKind::tcp;
    }
    [[nodiscard]] bool is_sender() const { return job != Job::exchange && job != Job::receive; }
};

/// What the path itself counts.
struct EngineCounts {
    uint64_t ring_drops = 0;
    uint64_t socket_drops = 0;
    uint64_t reflected = 0;
};

struct EngineFacts {
    std::string_view mode; ///< "zero-copy", "copy", "udp", "tcp" or "xdp"
    std::string description;
    bool busy_polling = false;
    uint64_t bad_checksums = 0;
    bool refused = false;  ///< the peer's kernel has said that nobody listens
    uint64_t rejected = 0; ///< messages that this kernel would not send
    int rejection = 0;     ///< its last reason, as an errno value

    struct Memory {
        size_t size;
        Placement placement;
    };
    std::optional<Memory> memory;
};

/// The path that one thread's messages take. The loops above it are the same for every path.
class Engine {
public:
    Engine() = default;
    Engine(const Engine&) = delete;
    virtual ~Engine() = default;

    [[nodiscard]] virtual EngineFacts facts() const = 0;
    [[nodiscard]] virtual uint32_t max_payload(bool ipv4) const = 0;

    /// The one call that another thread may make.
    [[nodiscard]] virtual EngineCounts counts() const = 0;

    /// Room for up to `count` messages to the peer, each of `size` bytes or as much less as the
    /// caller sets. They hold zeroes or our own earlier messages. None if earlier ones have not
    /// left.
    virtual Messages draft(size_t count, uint32_t size) = 0;

    /// Does ahead of time what send() would do to these, where the path can.
    virtual void preload(Messages) {}

    /// Sends the first of the drafts, and returns how many it took. The rest are forgotten.
    virtual size_t send(Messages drafts, uint32_t flow) = 0;

    /// After draft() or send() took none.
    virtual void wait_for_room(uint32_t flow, Nanos longest) = 0;

    /// The housekeeping that receive() does, for a thread that has time and does not receive.
    virtual void tidy() {}

    /// Lets what was sent leave.
    virtual void flush() {}

    /// The next messages, valid until the next call. None after `timeout`, or a signal.
    virtual Messages receive(Nanos timeout) = 0;

    /// Sends some of those, which may have been changed or moved about, back to their senders.
    /// Returns how many it took.
    virtual size_t reply(Messages received) = 0;
};

/// One for each of the plan's threads. Thread t has the flows t, t + threads and so on.
using Engines = std::vector<std::unique_ptr<Engine>>;

Engines open_engines(const EngineOptions& options);
Engines open_xsk_engines(const EngineOptions& options);
Engines open_udp_engines(const EngineOptions& options);
Engines open_tcp_engines(const EngineOptions& options);

} // namespace wirelat
