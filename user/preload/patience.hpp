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
        if (timeout_ == 0)
            return false;

        Outcome outcome = Outcome::nothing;
        while (thread.caught.load(std::memory_order_relaxed) == 0 &&
               (outcome = watch(sight, briefly)) == Outcome::nothing) {
            pthread_testcancel();
            if (!give_way())
                break;
        }
        return outcome != Outcome::timed_out;
    }

private:
    enum class Outcome : uint8_t { nothing, look_again, timed_out };

    /// The thread that is to send may be waiting for this very CPU. But a busy task would keep it
    /// for a whole turn, where a sleeper would get it back at once. So each time that happens again
    /// soon, the thread goes longer without spinning. False if it is to sleep now.
    static bool give_way()
    {
        constexpr Nanos whole_turn = 500 * microsecond;
        constexpr Nanos soon = 20 * millisecond;

        const Nanos before = now();
        if (before < thread.rests_until) {
            thread.is_idle = true;
            return false;
        }

        sched_yield();
        const Nanos after = now();
        if (after - before >= whole_turn && !stack->bulletin().insists_on_spinning) {
            const bool is_again = before - thread.rests_until < soon;
            thread.rest = is_again ? std::clamp(4 * thread.rest, millisecond, second) : 0;
            thread.rests_until = after + thread.rest;
            if (thread.rest == second) {
                const Locked lock;
                stack->report_crowding();
            }
        }
        return true;
    }

    /// Spins until it is time to yield.
    Outcome watch(const Sight& sight, bool briefly)
    {
        constexpr Nanos yield_interval = 20 * microsecond;
        const Inside inside;
        spinners++;
        Outcome outcome = Outcome::nothing;
        Nanos time = now();
        began_ = began_ == 0 ? time : began_;
        yield_at_ = yield_at_ == 0 ? time + yield_interval : yield_at_;
        while ((outcome = take_round(sight, time)) == Outcome::nothing && time < yield_at_ &&
               thread.held_back.load(std::memory_order_relaxed) == 0 && !briefly)
            time = now();
        spinners--;

        if (outcome == Outcome::nothing && time >= yield_at_)
            yield_at_ = 0;
        else if (outcome == Outcome::nothing)
            outcome = Outcome::look_again;
        return outcome;
    }

    [[nodiscard]] Outcome take_round(const Sight& sight, Nanos time) const
    {
        if (time - began_ >= timeout_)
            return Outcome::timed_out;
        thread.idle_since = thread.idle_since == 0 ? time : thread.idle_since;
        thread.is_idle = time - thread.idle_since >= stack->bulletin().spin_time;
        if (thread.is_idle)
            return Outcome::look_again;

        // Reading the clock on every turn would add half a reading to each wait.
        constexpr int turns = 64;
        for (int turn = 0; turn < turns; turn++)
            if (stack->is_outdated(sight))
                return Outcome::look_again;
        relax();
        return Outcome::nothing;
    }

    Nanos timeout_;
    Nanos began_ = 0;
    Nanos yield_at_ = 0;
};

/// While it lives, a thread waits in the kernel, and no other may open these sockets' doors.
class Sleep {
public:
    Sleep() = default;
    Sleep(const Sleep&) = delete;

    ~Sleep()
    {
        if (first_ || set_) {
            const Locked lock;
            suspend();
        }
    }

    // All of these need the lock. A sleep is on sockets, or on one set.
    void add(const std::shared_ptr<Socket>& socket)
    {
        thread.sleep = this;
        stack->shut(*socket);
        socket->sleepers++;
        (first_ ? further_.emplace_back() : first_) = socket;
    }

    void add(const std::shared_ptr<EpollSet>& set)
    {
        thread.sleep = this;
        for (Socket* socket : set->sockets)
            stack->shut(*socket);
        set->sleepers++;
        set_ = set;
    }

    /// For the time of a signal handler, which may never return.
    void suspend()
    {
        thread.sleep = nullptr;
        count(-1);
    }

    void resume()
    {
        thread.sleep = this;
        count(1);
        for (const auto& socket : further_)
            stack->prepare_for_sleeper(*socket);
        if (first_)
            stack->prepare_for_sleeper(*first_);
        for (Socket* socket : set_ ? std::span(set_->sockets) : std::span<Socket*>{})
            stack->prepare_for_sleeper(*socket);
    }

private:
    void count(int change)
    {
        for (const auto& socket : further_)
            socket->sleepers += change;
        (set_ ? set_->sleepers : first_->sleepers) += change;
        stack->note_change();
    }

    std::shared_ptr<Socket> first_;
    std::vector<std::shared_ptr<Socket>> further_;
    std::shared_ptr<EpollSet> set_;
};

} // namespace wirelat::preload
