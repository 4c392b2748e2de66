// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

#include <poll.h>

#include <algorithm>
#include <span>

namespace wirelat {

/// Waits for input: it spins while some came lately, and otherwise sleeps.
class Waiter {
public:
    /// `spin_time` counts from the last input, and may be 0 or `never`.
    explicit Waiter(Nanos spin_time) : spin_time_(spin_time) {}

    /// Calls `attempt` until it returns other than 0, and returns that. Returns 0 after
    /// `timeout`, or when a signal ends a sleep on `sources`.
    template <typename Attempt>
    auto wait(Nanos timeout, std::span<pollfd> sources, Attempt attempt)
    {
        // Reading the clock on every turn would add half a reading to each wait.
        constexpr int turns_a_reading = 64;
        const int turns = timeout == 0 || spin_time_ == 0 ? 1 : turns_a_reading;

        Nanos began = 0;
        interrupted_ = false;
        while (true) {
            for (int turn = 0; turn < turns; turn++) {
                if (const auto result = attempt()) {
                    idle_since_ = 0;
                    return result;
                }
            }
            if (timeout == 0)
                break;

            relax();
            const Nanos time = now();
            began = began == 0 ? time : began;
            idle_since_ = idle_since_ == 0 ? time : idle_since_;
            const Nanos left = timeout - (time - began);
            if (left <= 0 || (time - idle_since_ >= spin_time_ && !sleep(sources, left)))
                break;
        }
        return decltype(attempt()){};
    }

    [[nodiscard]] bool spins() const { return spin_time_ != 0; }

    /// Whether a signal ended the last wait.
    [[nodiscard]] bool was_interrupted() const { return interrupted_; }

private:
    bool sleep(std::span<pollfd> sources, Nanos longest)
    {
        const timespec limit = to_timespec(longest);
        interrupted_ = ppoll(sources.data(), sources.size(), &limit, nullptr) < 0;
        return !interrupted_;
    }

    Nanos spin_time_;
    Nanos idle_since_ = 0;
    bool interrupted_ = false;
};

} // namespace wirelat
