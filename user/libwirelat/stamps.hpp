// SPDX-License-Identifier: MIT
#pragma once

#include "bpf/stamp_ring.h"
#include "user/libwirelat/rings.hpp"
#include "user/system/clock.hpp"
#include "user/system/handles.hpp"

#include <wirelat.h>

#include <atomic>
#include <span>

namespace wirelat {

/// Writes a port's send and receive times where latency-breakdown reads them.
class Stamps {
public:
    explicit Stamps(uint32_t ifindex);

    /// Recorders find the ring through this.
    [[nodiscard]] Descriptor& file() { return file_; }

    /// Has recorders follow a UDP port's packets through the kernel.
    void add_port(uint16_t port);
    void remove_port(uint16_t port) { ring_->ports[port / 8] &= ~(1 << port % 8); }

    /// Gives the mode and the sending socket that every event will carry.
    void describe(Rings& rings, bool has_our_driver);

    /// The UDP port of the events from now on, and whether the program chose it.
    void speak_for(uint16_t port, bool serves)
    {
        common_.message.flow.local_port = port;
        common_.flags = (common_.flags & ~WL_FLAG_SERVES) | (serves ? WL_FLAG_SERVES : 0);
    }

    /// When a call began, or 0 if nobody is recording. Then no clock is read.
    [[nodiscard]] Nanos enter() const { return credit() == 0 ? 0 : now(); }

    void sent(Nanos entered, std::span<const wirelat_packet> packets, uint16_t source_port)
    {
        if (admit(entered, packets.size()))
            write_sent(entered, packets, source_port);
    }

    void received(Nanos entered, std::span<const wirelat_packet> packets, bool drained)
    {
        if (admit(entered, packets.size()))
            write_received(entered, packets, drained);
    }

private:
    [[nodiscard]] uint64_t credit() const
    {
        return std::atomic_ref(ring_->limit).load(std::memory_order_acquire) - head_;
    }

    bool admit(Nanos entered, size_t events)
    {
        if (entered != 0 && credit() >= events)
            return true;
        std::atomic_ref(ring_->skipped).store(skipped_ += events, std::memory_order_relaxed);
        return false;
    }

    void write_sent(Nanos entered, std::span<const wirelat_packet> packets, uint16_t source_port);
    void write_received(Nanos entered, std::span<const wirelat_packet> packets, bool drained);
    wl_event& slot(uint64_t position) { return ring_->events[position % WL_STAMP_RING_EVENTS]; }
    wl_event& begin_event(uint64_t position, wl_event_kind kind, const wirelat_packet& packet);
    void publish(size_t events);

    Descriptor file_;
    Mapping<wl_stamp_ring> ring_;
    uint64_t head_ = 0;
    uint64_t skipped_ = 0;
    wl_event common_{};
};

} // namespace wirelat
