// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"
#include "user/system/interface.hpp"

#include <wirelat.h>

#include <memory>

namespace wirelat {

enum class EngineKind : uint8_t { automatic, xsk, udp };

struct EngineOptions {
    std::string interface;
    EngineKind kind = EngineKind::automatic;
    wirelat_mode mode = WIRELAT_MODE_AUTO;
    wirelat_wait wait = WIRELAT_WAIT_AUTO;
};

/// The path that messages take. The loops above it are the same for every path.
class Engine {
public:
    using Bytes = std::span<uint8_t>;

    Engine() = default;
    Engine(const Engine&) = delete;
    virtual ~Engine() = default;

    /// "zero-copy", "copy" or "udp".
    [[nodiscard]] virtual std::string_view mode() const = 0;
    [[nodiscard]] virtual std::string describe() const = 0;
    [[nodiscard]] virtual bool is_busy_polling() const = 0;
    [[nodiscard]] virtual uint32_t max_payload(bool ipv4) const = 0;

    /// Datagrams dropped for a bad checksum, where the path tells us.
    [[nodiscard]] virtual uint64_t bad_checksums() const = 0;

    /// From now on, send() goes to this peer and receive() returns only its messages.
    virtual void connect(const Address& address, uint16_t port) = 0;

    /// Room for the next message to the peer. Empty if earlier ones have not left.
    virtual Bytes draft(uint32_t size) = 0;
    virtual void send() = 0;

    /// The next message, valid until the next call. None after `timeout`, or a signal.
    virtual std::optional<Bytes> receive(Nanos timeout) = 0;

    /// Sends the message last received, as it now is, back to its sender.
    virtual bool reply() = 0;
};

/// Opens UDP port `port`, or any if it is 0.
std::unique_ptr<Engine> open_engine(const EngineOptions& options, uint16_t port);
std::unique_ptr<Engine> open_xsk_engine(const EngineOptions& options, uint16_t port);
std::unique_ptr<Engine> open_udp_engine(const EngineOptions& options, uint16_t port);

/// Says so if busy polling was asked for and the kernel did none.
void note_idle_busy_polling(const EngineOptions& options, const Engine& engine);

} // namespace wirelat
