// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/nic.hpp"
#include "user/libwirelat/rings.hpp"
#include "user/libwirelat/steering.hpp"
#include "user/system/socket.hpp"

namespace wirelat {

/// What the ports of one plan have in common: the NIC, the UDP ports and the XDP program.
class Site {
public:
    /// `usable` is what find_usable_nic() gave for the plan.
    Site(PortPlan wanted, Nic usable);

    [[nodiscard]] uint32_t frames_a_thread() const;

    /// Makes room for one thread's frames. Call it once for each.
    Umem take_frames();

    /// Starts taking traffic, once every queue has its socket.
    void claim(std::span<const int> sockets);

    /// Tells the XDP program of a change to `station`.
    void write_claim(std::span<const int> sockets = {}) const;

    [[nodiscard]] RingsPlan rings_plan(uint32_t thread) const;
    [[nodiscard]] bool has_our_driver() const { return nic.details.driver == our_driver; }
    [[nodiscard]] wirelat_path resolve(const Address& remote, uint16_t port) const;

    const PortPlan plan;
    const Nic nic;

    /// They keep the ports from other programs, whose traffic we would take.
    const std::vector<Socket> reservations;
    Station station;
    const FrameShape shape;
    const uint32_t mtu;   ///< the interface's, or what fits a frame
    const uint32_t stock; ///< the frames that each queue keeps with the kernel
    std::unique_ptr<Steering> steering;

private:
    [[nodiscard]] uint16_t bind_flags() const;

    uint32_t cookie_offset_;
    std::shared_ptr<Region> region_;
    uint32_t frames_taken_ = 0;
};

} // namespace wirelat
