// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/xsk_socket.hpp"

namespace wirelat {

/// Sends on the NIC's first queue.
///
/// It has a socket of its own. On a shared one, the CPU that receives and the CPU that sends would
/// pass the kernel's socket structure back and forth with every packet.
class Transmitter {
public:
    /// `always_kick` is for copy mode and busy polling, where only our calls move packets.
    Transmitter(Umem& umem, const Interface& device, bool always_kick);
    Transmitter(const Transmitter&) = delete;

    [[nodiscard]] int fd() const { return fd_; }
    [[nodiscard]] bool is_idle() const { return in_flight_ == 0; }

    /// Counting up to completion means that neither the ring nor its completion ring can fill.
    [[nodiscard]] uint32_t room() const { return tx_ring_size - in_flight_; }

    /// Takes over one hold on the frame.
    void add(uint64_t address, uint32_t length)
    {
        uint32_t slot = 0;
        xsk_ring_prod__reserve(&ring_, 1, &slot);
        *xsk_ring_prod__tx_desc(&ring_, slot) = {.addr = address, .len = length};
    }

    // These return the errno value of a kick that failed, or 0.
    [[nodiscard]] int submit(uint32_t added);
    [[nodiscard]] int tidy();

private:
    int kick();
    uint32_t unsent() { return tx_ring_size - xsk_prod_nb_free(&ring_, tx_ring_size); }

    Umem& umem_;
    xsk_ring_prod ring_{};
    uint32_t in_flight_ = 0;
    bool always_kick_;
    XskSocket socket_;
    int fd_;
};

} // namespace wirelat
