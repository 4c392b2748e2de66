// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/queue.hpp"

namespace wirelat {

/// Sends on one of the NIC's queues.
///
/// It has a socket of its own, unless the queue's has a TX ring. On a shared one, the CPU that
/// receives and the CPU that sends would pass the kernel's socket structure back and forth with
/// every packet.
class Transmitter {
public:
    /// `always_kick` is for where only our calls move packets, or no flag says when one is needed.
    Transmitter(Umem& umem, const Interface& device, Queue& queue, bool always_kick);
    Transmitter(const Transmitter&) = delete;

    [[nodiscard]] int fd() const { return fd_; }
    [[nodiscard]] bool is_idle() const { return in_flight_ == 0; }

    /// Descriptors that the kernel has yet to take.
    uint32_t unsent() { return tx_ring_size - xsk_prod_nb_free(&ring_, tx_ring_size); }

    /// In frames of any size. Counting up to completion means that neither the ring nor its
    /// completion ring can fill.
    [[nodiscard]] uint32_t room() const { return (tx_ring_size - in_flight_) >> chunks_shift_; }

    /// Takes over one hold on the frame.
    void add(uint64_t address, uint32_t length)
    {
        const uint32_t chunk = umem_.shape().chunk;
        for (uint32_t piece = chunk - (address & (chunk - 1)); length > piece; piece = chunk) {
            umem_.hold(address);
            add_descriptor({.addr = address, .len = piece, .options = descriptor_continues});
            address += piece;
            length -= piece;
        }
        add_descriptor({.addr = address, .len = length});
    }

    // These return the errno value of a kick that failed, or 0.
    [[nodiscard]] int submit();
    [[nodiscard]] int tidy();

private:
    void add_descriptor(const xdp_desc& descriptor)
    {
        uint32_t slot = 0;
        xsk_ring_prod__reserve(&ring_, 1, &slot);
        *xsk_ring_prod__tx_desc(&ring_, slot) = descriptor;
        added_++;
    }

    int kick();

    Umem& umem_;
    xsk_ring_prod& ring_;
    xsk_ring_cons& completed_;
    uint32_t added_ = 0;
    uint32_t in_flight_ = 0;
    unsigned chunks_shift_;
    bool always_kick_;
    XskSocket socket_;
    int fd_;
};

} // namespace wirelat
