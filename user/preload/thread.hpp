// SPDX-License-Identifier: MIT
// The library's one lock, and what it knows of each thread.
#pragma once

#include "user/system/clock.hpp"

#include <pthread.h>
#include <sys/single_threaded.h>

#include <atomic>
#include <cerrno>
#include <mutex>

namespace wirelat::preload {

class Sleep;

struct Thread {
    /// Any call that it makes is the library's own, and signals wait.
    bool is_inside = false;
    bool is_idle = true;  ///< its waits sleep at once
    Nanos idle_since = 0; ///< when it began to spin after its last datagram; 0 if it has not

    // It does not spin for long while it shares its CPU with a busy task.
    Nanos rest = 0;
    Nanos rests_until = 0;

    // Where it is counted as waiting in the kernel.
    Sleep* sleep = nullptr;
    int plain_sleep = -1; ///< an epoll descriptor

    // Sets of signals, a bit each.
    std::atomic<uint64_t> held_back = 0; ///< they came while it was inside
    std::atomic<uint64_t> caught = 0;    ///< their handlers have run since its wait began

    void note_traffic()
    {
        is_idle = false;
        idle_since = 0;
    }
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local Thread thread;

void release_held_signals();

/// Whether the kernel would restart a receive after each of these signals' handlers.
bool all_restart(uint64_t signals);

/// While it lives no signal handler runs, so none can come back into the library or jump out of it.
/// errno comes out as it went in.
class Inside {
public:
    Inside()
    {
        thread.is_inside = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    Inside(const Inside&) = delete;

    ~Inside()
    {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        thread.is_inside = false;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (thread.held_back.load(std::memory_order_relaxed) != 0)
            release_held_signals();
        errno = errno_;
    }

private:
    int errno_ = errno;
};

/// Holds the lock. Meanwhile the thread is not cancelled either.
class Locked {
public:
    Locked()
    {
        if (has_threads_) {
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
            mutex.lock();
        }
    }

    Locked(const Locked&) = delete;

    ~Locked()
    {
        if (has_threads_) {
            mutex.unlock();
            pthread_setcancelstate(cancel_state_, nullptr);
        }
    }

private:
    static inline constinit std::mutex mutex;

    Inside inside_;
    int cancel_state_ = 0;
    bool has_threads_ = __libc_single_threaded == 0;
};

} // namespace wirelat::preload
