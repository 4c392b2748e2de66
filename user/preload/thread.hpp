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

struct Thread {
    /// It holds the lock, so any call that it makes is the library's own.
    bool is_inside = false;
    bool is_idle = true;  ///< its waits sleep at once
    Nanos idle_since = 0; ///< when it began to spin after its last datagram; 0 if it has not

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

/// Holds the lock. Meanwhile no signal handler runs and the thread is not cancelled, so neither can
/// leave the lock held. errno comes out as it went in.
class Locked {
public:
    Locked()
    {
        thread.is_inside = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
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
        std::atomic_signal_fence(std::memory_order_seq_cst);
        thread.is_inside = false;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        if (thread.held_back.load(std::memory_order_relaxed) != 0)
            release_held_signals();
        errno = errno_;
    }

private:
    static inline constinit std::mutex mutex;

    int errno_ = errno;
    int cancel_state_ = 0;
    bool has_threads_ = __libc_single_threaded == 0;
};

} // namespace wirelat::preload
