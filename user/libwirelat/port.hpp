// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/site.hpp"
#include "user/libwirelat/stamps.hpp"
#include "user/system/waiting.hpp"

namespace wirelat {

struct SendOptions {
    bool preloaded = false;
    uint16_t port_offset = 0; ///< from the first of the plan's UDP ports to the source port
};

/// One thread's share of a site, and the port behind wirelat.h, which documents each call.
///
/// Opening throws. The packet calls return a negative errno value instead, and put off refilling
/// and reaping until there is nothing to receive, or it cannot wait. In a raw role, a packet's data
/// is its whole frame.
class Port {
public:
    /// One for each of the plan's threads.
    static std::vector<std::unique_ptr<Port>> open(const PortPlan& plan);

    Port(const std::shared_ptr<Site>& site, uint32_t thread);
    Port(const Port&) = delete;
    ~Port();

    [[nodiscard]] const Site& site() const { return *site_; }
    [[nodiscard]] const Umem& umem() const { return rings_.umem; }
    [[nodiscard]] wirelat_info info() const;
    [[nodiscard]] wirelat_stats stats() const;
    [[nodiscard]] uint32_t max_payload(bool ipv4) const;
    [[nodiscard]] uint32_t max_frame() const { return mtu_ + WL_MAX_L2_HEADER; }

    /// Frames that the kernel could not put in our rings. Any thread may ask.
    [[nodiscard]] uint64_t overflowed() const { return rings_.overflowed(); }

    /// For a caller that waits on several ports, and then receives without a timeout.
    [[nodiscard]] std::span<const pollfd> poll_set() const { return rings_.poll_set(); }

    int alloc(const wirelat_path& path, std::span<wirelat_packet> packets) noexcept;
    int receive(std::span<wirelat_packet> packets, Nanos timeout) noexcept;
    int send(std::span<const wirelat_packet> packets, SendOptions options = {}) noexcept;
    int preload(const wirelat_packet& packet) noexcept;
    void release(std::span<const wirelat_packet> packets) noexcept;

    /// Words the failure of a packet call.
    [[nodiscard]] Error explain(int result) const;

    /// Lets the TX ring empty a little, for at most `longest`.
    void wait_for_room(Nanos longest) noexcept;

    /// Reaps, refills and wakes the driver. A caller that does not receive must call it when idle.
    void tidy() noexcept { rings_.tidy(); }

    /// Gives queued packets 100 ms to leave.
    void flush() noexcept { rings_.flush(); }

private:
    [[nodiscard]] bool fits(const wirelat_packet& packet) const;
    bool accept(std::span<uint8_t> frame, wirelat_packet& packet);
    int take(std::span<wirelat_packet> packets);

    Station station_;
    Stamps stamps_;
    uint32_t mtu_;
    Rings rings_;
    std::shared_ptr<Site> site_; ///< after the sockets, so that the XDP program lets go first

    Waiter waiter_;
    uint16_t next_ip_id_ = 0;
    bool raw_;
    wirelat_stats stats_{};
};

} // namespace wirelat
