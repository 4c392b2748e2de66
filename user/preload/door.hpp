// SPDX-License-Identifier: MIT
// The library's side of bpf/doors.h. Nothing here calls the kernel.
#pragma once

#include "user/preload/bulletin.hpp"

namespace wirelat::preload {

/// Lets XDP run `room` frames ahead of what the program has read. The limit moves in steps, because
/// each move takes a cache line from XDP's CPU.
inline void grant(uint32_t& limit, uint32_t read, uint32_t room)
{
    if (limit - read - room * 3 / 4 > room / 4)
        store(limit, read + room);
}

class Door {
public:
    /// A packet that has not reached its socket this long after XDP saw it never will.
    static constexpr Nanos longest_trip = 5 * millisecond;

    /// So one socket that nobody reads leaves the others half of the RX ring.
    static constexpr uint32_t room = 256;

    explicit Door(wl_door& shared) : shared_(shared) { grant(shared_.limit, 0, room); }

    /// Whether the kernel's queue is known to be empty.
    [[nodiscard]] bool is_calm() const { return is_checked_ && knocks() == shared_.open_at; }
    [[nodiscard]] bool is_open() const { return (shared_.flags & WL_DOOR_OPEN) != 0; }

    /// `flags` are WL_DOOR_ bits.
    void open(uint32_t flags) { store(shared_.flags, flags | WL_DOOR_OPEN); }

    void shut()
    {
        store(shared_.flags, 0);
        std::atomic_thread_fence(std::memory_order_seq_cst);
    }

    /// Frames that XDP has taken and the ring has yet to show. Final once the door is shut.
    [[nodiscard]] int32_t in_flight() const
    {
        return static_cast<int32_t>(load(shared_.taken) - arrived_);
    }

    void note_arrivals(uint32_t count) { arrived_ += count; }
    void note_kernel_reads(uint32_t count) { kernel_reads_ += count; }
    void note_unread(uint32_t count) { grant(shared_.limit, arrived_ - count, room); }

    void forget_conversations() { std::atomic_ref(shared_.epoch)++; }
    void doubt() { is_checked_ = false; }

    /// Becomes calm if all that went by the kernel has been read, or must have been dropped.
    template <typename Clock, typename IsKernelEmpty>
    bool settle(Clock clock, IsKernelEmpty is_kernel_empty)
    {
        // In this order, a datagram that moves meanwhile is counted twice rather than never.
        const uint32_t seen = knocks();
        const uint32_t landed = load(shared_.landed);
        const auto missing = static_cast<int32_t>(knocks() - landed - kernel_reads_);

        int32_t lost = missing;
        if (missing > dropped_) {
            const Nanos time = clock();
            fewest_missing_ = watching_since_ == 0 ? missing : std::min(fewest_missing_, missing);
            watching_since_ = watching_since_ == 0 ? time : watching_since_;
            if (time - watching_since_ < longest_trip)
                return false;
            lost = fewest_missing_;
        }

        watching_since_ = 0;
        dropped_ = std::min(dropped_, lost);
        if (!is_kernel_empty())
            return false;
        dropped_ = lost;
        restless_turns_ = missing > lost ? restless_turns_ + 1 : 0;
        if (missing > lost)
            return false;
        store(shared_.open_at, seen);
        is_checked_ = true;
        return true;
    }

    /// Whether the kernel has been dropping the socket's packets too often for it to settle.
    [[nodiscard]] bool is_restless() const { return restless_turns_ > second / longest_trip; }

    /// Whether the socket may have an error to report.
    [[nodiscard]] bool is_wary() const { return is_wary_ || has_new_error(); }
    [[nodiscard]] bool has_new_error() const { return load(shared_.errors) != errors_seen_; }
    void be_wary() { is_wary_ = true; }

    /// Asks the kernel for as long as an error may be on its way.
    template <typename Clock, typename HasKernelError>
    bool has_error(Clock clock, HasKernelError has_kernel_error)
    {
        const Nanos time = clock();
        if (const uint32_t errors = load(shared_.errors); errors != errors_seen_) {
            errors_seen_ = errors;
            wary_until_ = time + longest_trip;
        }
        const bool found = has_kernel_error();
        is_wary_ = found || time < wary_until_;
        return found;
    }

private:
    [[nodiscard]] uint32_t knocks() const { return load(shared_.passed) + load(shared_.queued); }

    wl_door& shared_;
    uint32_t arrived_ = 0;
    uint32_t kernel_reads_ = 0;
    uint32_t errors_seen_ = 0;
    bool is_checked_ = false;
    bool is_wary_ = true;
    Nanos wary_until_ = 0;

    /// What the kernel dropped on the way, less what it had before the door was made.
    int32_t dropped_ = 0;
    int32_t fewest_missing_ = 0;
    uint32_t restless_turns_ = 0;
    Nanos watching_since_ = 0;
};

} // namespace wirelat::preload
