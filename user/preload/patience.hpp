// SPDX-License-Identifier: MIT
// A call that finds nothing spins while its thread has had traffic lately. Then it shuts its
// sockets' doors and waits in the kernel, where signals, time-outs and wake-ups need no imitation.
#pragma once

#include "user/preload/stack.hpp"

#include <sched.h>

namespace wirelat::preload {

class Patience {
public:
    /// `timeout` may be 0 or `never`.
    explicit Patience(Nanos timeout) : timeout_(timeout)
    {
        thread.caught.store(0, std::memory_order_relaxed);
    }

    [[nodiscard]] bool would_sleep() const { return timeout_ != 0 && thread.is_idle; }
    [[nodiscard]] bool has_spun() const { return began_ != 0; }

    void start_clock()
    {
        began_ = began_ == 0 && timeout_ != never && timeout_ != 0 ? now() : began_;
    }

    [[nodiscard]] Nanos left() const
    {
        return timeout_ == never || began_ == 0 ? timeout_
                                                : std::max<Nanos>(0, timeout_ - (now() - began_));
    }

    /// Returns when there is reason to look again, which includes a signal, and false when time is
    /// up. With `briefly` it returns after one round, for a caller that must also ask the kernel.
    bool spin(const Sight& sight, bool briefly)
    {
        constexpr int turns_a_round = 64;

        // The thread that is to send may be waiting for this very CPU.
        constexpr Nanos yield_interval = 20 * microsecond;

        if (timeout_ == 0)
            return false;
        do {
            const Nanos time = now();
            began_ = began_ == 0 ? time : began_;
            if (time - began_ >= timeout_)
                return false;

            thread.idle_since = thread.idle_since == 0 ? time : thread.idle_since;
            thread.is_idle = time - thread.idle_since >= stack->bulletin().spin_time;
            if (thread.is_idle || thread.caught.load(std::memory_order_relaxed) != 0)
                break;

            if (time - std::max(began_, yielded_) >= yield_interval) {
                yielded_ = time;
                pthread_testcancel();
                sched_yield();
            }
            for (int turn = 0; turn < turns_a_round; turn++)
                if (stack->is_outdated(sight))
                    return true;
            relax();
        } while (!briefly);
        return true;
    }

private:
    Nanos timeout_;
    Nanos began_ = 0;
    Nanos yielded_ = 0;
};

/// While it lives, a thread waits in the kernel, and no other may open these sockets' doors.
class Sleep {
public:
    Sleep() = default;
    Sleep(const Sleep&) = delete;

    ~Sleep()
    {
        if (!first_ && !set_)
            return;
        const Locked lock;
        for (const auto& socket : further_)
            wake(socket->sleepers);
        wake(set_ ? set_->sleepers : first_->sleepers);
        stack->note_change();
    }

    // These need the lock. A sleep is on sockets, or on one set.
    void add(const std::shared_ptr<Socket>& socket)
    {
        stack->shut(*socket);
        socket->sleepers++;
        (first_ ? further_.emplace_back() : first_) = socket;
    }

    void add(const std::shared_ptr<EpollSet>& set)
    {
        for (Socket* socket : set->sockets)
            stack->shut(*socket);
        set->sleepers++;
        set_ = set;
    }

private:
    // A fork from a signal handler has reset the count.
    static void wake(int& sleepers) { sleepers = std::max(sleepers - 1, 0); }

    std::shared_ptr<Socket> first_;
    std::vector<std::shared_ptr<Socket>> further_;
    std::shared_ptr<EpollSet> set_;
};

} // namespace wirelat::preload
