// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/nic.hpp"
#include "user/libwirelat/queue.hpp"
#include "user/libwirelat/stamps.hpp"
#include "user/libwirelat/steering.hpp"
#include "user/libwirelat/transmitter.hpp"
#include "user/system/udp_socket.hpp"
#include "user/system/waiting.hpp"

namespace wirelat {

/// The port behind wirelat.h, which documents each call.
///
/// Opening and resolve() throw. The packet calls return a negative errno value instead, and put
/// off refilling and reaping until there is nothing to receive, or it cannot wait.
class Port {
public:
    explicit Port(const wirelat_options& options);
    Port(const Port&) = delete;
    ~Port();

    [[nodiscard]] wirelat_info info() const;
    [[nodiscard]] wirelat_stats stats() const;
    [[nodiscard]] const std::string& label() const { return nic_.named.label; }
    [[nodiscard]] wirelat_path resolve(std::string_view address, uint16_t port) const;

    int alloc(const wirelat_path& path, std::span<wirelat_packet> packets) noexcept;
    int receive(std::span<wirelat_packet> packets, Nanos timeout) noexcept;
    int send(std::span<const wirelat_packet> packets, bool preloaded) noexcept;
    int preload(const wirelat_packet& packet) noexcept;
    void release(std::span<const wirelat_packet> packets) noexcept;

private:
    void bind_queues(wirelat_mode mode);
    void claim_traffic();

    [[nodiscard]] uint32_t max_payload(bool ipv4) const;
    [[nodiscard]] bool fits(const wirelat_packet& packet) const;
    int take(Queue& queue, std::span<wirelat_packet> packets);
    int take_from_any(std::span<wirelat_packet> packets);
    void tidy();
    bool is_drained();
    void note_failure(int code);

    Nic nic_;
    UdpSocket reservation_; ///< keeps the port from other programs, whose traffic we would take
    Station station_;
    Stamps stamps_; ///< before the sockets, whose creation tells a recorder to look for it
    uint32_t frame_size_;
    uint32_t mtu_;
    uint32_t stock_;
    Umem umem_;
    std::vector<std::unique_ptr<Queue>> queues_;
    std::unique_ptr<Transmitter> transmitter_;
    std::unique_ptr<Steering> steering_; ///< after the sockets, so that it lets go first

    std::vector<pollfd> poll_set_;
    Waiter waiter_;
    size_t next_queue_ = 0;
    uint16_t next_ip_id_ = 0;
    bool zero_copy_ = false;
    bool busy_poll_;
    bool device_gone_ = false;
    wirelat_stats stats_{};
};

} // namespace wirelat
