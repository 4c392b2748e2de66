// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/site.hpp"
#include "user/libwirelat/stamps.hpp"
#include "user/libwirelat/transmitter.hpp"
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
    [[nodiscard]] const Umem& umem() const { return umem_; }
    [[nodiscard]] wirelat_info info() const;
    [[nodiscard]] wirelat_stats stats() const;
    [[nodiscard]] uint32_t max_payload(bool ipv4) const;
    [[nodiscard]] uint32_t max_frame() const { return mtu_ + WL_MAX_L2_HEADER; }

    /// Frames that the kernel could not put in our rings. Any thread may ask.
    [[nodiscard]] uint64_t overflowed() const;

    /// For a caller that waits on several ports, and then receives without a timeout.
    [[nodiscard]] std::span<const pollfd> poll_set() const { return poll_set_; }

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
    void tidy() noexcept;

    /// Gives queued packets 100 ms to leave.
    void flush() noexcept;

private:
    [[nodiscard]] bool fits(const wirelat_packet& packet) const;
    bool accept(std::span<uint8_t> frame, wirelat_packet& packet);
    int take(Queue& queue, std::span<wirelat_packet> packets);
    int take_from_any(std::span<wirelat_packet> packets);
    bool is_drained();
    void note_failure(int code);

    Station station_;
    Stamps stamps_; ///< before the sockets, whose creation tells a recorder to look for it
    uint32_t mtu_;
    Umem umem_;
    std::vector<std::unique_ptr<Queue>> queues_;
    std::unique_ptr<Transmitter> transmitter_;
    std::shared_ptr<Site> site_; ///< after the sockets, so that the XDP program lets go first

    std::vector<pollfd> poll_set_;
    Waiter waiter_;
    size_t next_queue_ = 0;
    uint16_t next_ip_id_ = 0;
    bool raw_;
    bool zero_copy_ = false;
    bool busy_poll_;
    bool device_gone_ = false;
    wirelat_stats stats_{};
};

} // namespace wirelat
