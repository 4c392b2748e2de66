// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <ctime>

namespace wirelat {

using Nanos = int64_t;

constexpr Nanos microsecond = 1'000;
constexpr Nanos millisecond = 1'000'000;
constexpr Nanos second = 1'000'000'000;
constexpr Nanos never = INT64_MAX;

/// By default, the clock that BPF probes read.
inline Nanos now(clockid_t clock = CLOCK_MONOTONIC)
{
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * second + time.tv_nsec;
}

inline timespec to_timespec(Nanos span)
{
    return {.tv_sec = span / second, .tv_nsec = span % second};
}

/// Whether the kernel would take it as a time-out.
inline bool is_valid(const timespec& span)
{
    return span.tv_sec >= 0 && span.tv_nsec >= 0 && span.tv_nsec < second;
}

/// `never` if it is too long to count.
inline Nanos to_nanos(const timespec& span)
{
    return span.tv_sec >= never / second ? never : span.tv_sec * second + span.tv_nsec;
}

/// A signal ends it early.
inline void sleep_for(Nanos span)
{
    const timespec time = to_timespec(span);
    nanosleep(&time, nullptr);
}

/// For spinning loops: it lets a sibling thread, or a hypervisor's other CPU, have a turn.
inline void relax()
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// Asks every 10 ms until the answer is yes or `patience` runs out, and returns the last answer.
template <typename Condition>
bool wait_until(Nanos patience, Condition condition)
{
    const Nanos deadline = now() + patience;
    while (!condition()) {
        if (now() >= deadline)
            return false;
        sleep_for(10 * millisecond);
    }
    return true;
}

} // namespace wirelat
