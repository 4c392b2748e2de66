// SPDX-License-Identifier: MIT
// What poll, select and epoll have in common.
#pragma once

#include "user/preload/patience.hpp"
#include "user/preload/real.hpp"

#include <csignal>

namespace wirelat::preload {

/// What a wait has found among its descriptors.
struct Survey {
    bool has_doors = false;
    bool needs_kernel = false; ///< some events are known only there
    bool has_shut_doors = false;

    /// Needs the lock. A wait that is about to sleep has no use for `opens`.
    void add(Socket& socket, bool reads, bool writes, bool opens)
    {
        stack->examine(socket);
        const bool is_calm = reads && opens && stack->attend(socket);
        has_doors = has_doors || socket.door;
        has_shut_doors = has_shut_doors || !socket.door || !socket.door->is_open();
        needs_kernel = socket.has_error() || socket.is_wary() || needs_kernel || writes || !is_calm;
    }
};

/// Holds the signal mask of ppoll() and its like while the call spins.
class TemporaryMask {
public:
    explicit TemporaryMask(const sigset_t* mask) : mask_(mask) {}
    TemporaryMask(const TemporaryMask&) = delete;
    ~TemporaryMask() { lift(); }

    void apply()
    {
        if (mask_ != nullptr && !std::exchange(is_applied_, true))
            pthread_sigmask(SIG_SETMASK, mask_, &usual_);
    }

    void lift()
    {
        if (std::exchange(is_applied_, false)) {
            const int saved_errno = errno;
            pthread_sigmask(SIG_SETMASK, &usual_, nullptr);
            errno = saved_errno;
        }
    }

private:
    const sigset_t* mask_;
    sigset_t usual_;
    bool is_applied_ = false;
};

/// Waits for events on a list of descriptors, and returns how many there are, or -1.
///
/// Under the lock, the list gives survey(opens), sleep_on(Sleep&), has_ready() and
/// add_ready(count), which adds its sockets' datagrams to `count` events from the kernel. Without
/// the lock it gives ask_kernel(timeout, mask).
template <typename List>
class Readiness {
public:
    Readiness(List& list, Nanos timeout, const sigset_t* mask)
        : list_(list), patience_(timeout), mask_(mask), temporary_mask_(mask)
    {
    }

    int wait()
    {
        pthread_testcancel();
        while (true) {
            if (const int count = look())
                return count;
            if (sleeps_) {
                if (const auto count = sleep())
                    return *count;
                continue;
            }

            if (survey_.needs_kernel) {
                if (const int count = with_ours(list_.ask_kernel(0, nullptr)))
                    return count;
                has_asked_ = true;
            }
            if (patience_.left() != 0 || List::is_interruptible_at_once)
                temporary_mask_.apply();
            if (was_interrupted())
                return fail(EINTR);
            if (!patience_.spin(sight_, survey_.needs_kernel))
                return 0;
        }
    }

    /// What is left of the time-out.
    [[nodiscard]] Nanos left() const { return patience_.left(); }

private:
    int look()
    {
        const Locked lock;
        stack->look();
        sleeps_ = patience_.would_sleep();
        if (surveyed_at_ != stack->version() || is_unsettled()) {
            has_asked_ = has_asked_ && surveyed_at_ == stack->version();
            survey_ = list_.survey(!sleeps_);
            surveyed_at_ = stack->version();
        }

        // What the kernel gets while we spin is no older than what we get.
        if (!survey_.needs_kernel || has_asked_ || list_.is_our_turn())
            if (const int count = add_ready(0))
                return count;

        sleeps_ = sleeps_ || !survey_.has_doors;
        if (!sleeps_)
            sight_ = stack->sight();
        return 0;
    }

    /// A door that waits for the kernel to drop something, or for an error, opens with time alone.
    bool is_unsettled()
    {
        constexpr int looks_a_survey = 64;
        return survey_.needs_kernel && ++looks_ % looks_a_survey == 0;
    }

    int add_ready(int count)
    {
        const int total = list_.add_ready(count);
        if (total != count)
            thread.note_traffic();
        return total;
    }

    int with_ours(int count)
    {
        if (count < 0)
            return count;
        const Locked lock;
        stack->look();
        return add_ready(count);
    }

    /// Nothing if another thread took the datagram for which it stayed awake.
    std::optional<int> sleep()
    {
        Sleep sleep;
        bool has_ready = false;
        uint32_t knocks = 0;
        {
            const Locked lock;
            list_.sleep_on(sleep);
            has_ready = list_.has_ready();
            knocks = stack->version().knocks;
        }
        temporary_mask_.lift();
        if (!has_ready && was_interrupted())
            return fail(EINTR);

        patience_.start_clock();
        const int count = with_ours(has_ready ? list_.ask_kernel(0, nullptr)
                                              : list_.ask_kernel(patience_.left(), mask_));

        // The thread that reads what woke this one may be another.
        const Locked lock;
        if (count > 0 && survey_.has_doors && stack->version().knocks != knocks)
            thread.note_traffic();
        return has_ready && count == 0 ? std::nullopt : std::optional(count);
    }

    [[nodiscard]] bool was_interrupted() const
    {
        return thread.caught.load(std::memory_order_relaxed) != 0;
    }

    List& list_;
    Patience patience_;
    const sigset_t* mask_;
    TemporaryMask temporary_mask_;
    Survey survey_;
    std::optional<Version> surveyed_at_;
    Sight sight_{};
    int looks_ = 0;
    bool has_asked_ = false;
    bool sleeps_ = false;
};

inline Nanos from_milliseconds(int timeout)
{
    return timeout < 0 ? never : timeout * millisecond;
}

inline Nanos from_timespec(const timespec* timeout)
{
    return timeout == nullptr ? never : to_nanos(*timeout);
}

/// For the kernel: null if it is `never`.
class Timeout {
public:
    explicit Timeout(Nanos span) : time_(to_timespec(span)), is_never_(span == never) {}
    [[nodiscard]] const timespec* get() const { return is_never_ ? nullptr : &time_; }

private:
    timespec time_;
    bool is_never_;
};

constexpr const char* nested_set = "it is in an epoll set that is itself waited for";

} // namespace wirelat::preload
