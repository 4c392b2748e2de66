// SPDX-License-Identifier: MIT
// A call that spins is not in the kernel, so nothing tells it that a handler has run, and a handler
// may call back into the library or never return. So each handler runs behind one of ours.
#include "user/preload/patience.hpp"
#include "user/preload/real.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace wirelat::preload {
namespace {

using Handler = void (*)(int, siginfo_t*, void*);

struct Wanted {
    std::atomic<Handler> handler;
    std::atomic<int> flags;
};

constinit std::array<Wanted, NSIG> wanted{};

uint64_t bit_of(int number)
{
    return uint64_t{1} << (number - 1);
}

sigset_t to_set(uint64_t signals)
{
    sigset_t set;
    sigemptyset(&set);
    for (int number = 1; number < NSIG; number++)
        if ((signals & bit_of(number)) != 0)
            sigaddset(&set, number);
    return set;
}

bool cannot_wait(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

void on_signal(int number, siginfo_t* info, void* context);

/// Makes the signal pending again, and blocked until the lock is let go.
void hold_back(int number, siginfo_t* info, ucontext_t& context)
{
    const int saved_errno = errno;
    const sigset_t only = to_set(bit_of(number));
    pthread_sigmask(SIG_BLOCK, &only, nullptr);
    sigaddset(&context.uc_sigmask, number);

    if ((wanted.at(number).flags & SA_RESETHAND) != 0) {
        struct sigaction action = {};
        REAL(sigaction)(number, nullptr, &action);
        action.sa_sigaction = on_signal;
        REAL(sigaction)(number, &action, nullptr);
    }
    REAL(syscall)(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
    thread.held_back |= bit_of(number);
    errno = saved_errno;
}

void on_signal(int number, siginfo_t* info, void* context)
{
    if (thread.is_inside && !cannot_wait(number)) {
        hold_back(number, info, *static_cast<ucontext_t*>(context));
        return;
    }

    Sleep* sleep = thread.is_inside ? nullptr : thread.sleep;
    if (sleep != nullptr) {
        const Locked lock;
        sleep->suspend();
    }
    const int plain_sleep = std::exchange(thread.plain_sleep, -1);
    if (plain_sleep >= 0)
        plain_sleepers(plain_sleep)--;

    // As the kernel does, pass all three arguments to either kind of handler.
    wanted[number].handler.load()(number, info, context);

    thread.plain_sleep = plain_sleep;
    if (plain_sleep >= 0)
        plain_sleepers(plain_sleep)++;
    if (sleep != nullptr) {
        const Locked lock;
        sleep->resume();
    }
    thread.caught |= bit_of(number);
}

int change_action(int number, const struct sigaction* action, struct sigaction* old)
{
    if (number <= 0 || number >= NSIG)
        return REAL(sigaction)(number, action, old);

    Wanted& entry = wanted.at(number);
    const Handler old_handler = entry.handler;
    const int old_flags = entry.flags;

    struct sigaction wrapped = {};
    if (action != nullptr && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
        action->sa_sigaction != on_signal) {
        entry.handler = action->sa_sigaction;
        entry.flags = action->sa_flags;
        wrapped = *action;
        wrapped.sa_sigaction = on_signal;
        wrapped.sa_flags |= SA_SIGINFO;
        action = &wrapped;
    }

    const int result = REAL(sigaction)(number, action, old);
    if (result == 0 && old != nullptr && old->sa_sigaction == on_signal) {
        old->sa_sigaction = old_handler;
        old->sa_flags = (old->sa_flags & ~SA_SIGINFO) | (old_flags & SA_SIGINFO);
    }
    return result;
}

/// The older calls differ in their flags and masks. So libc sets those, and then we step in.
sighandler_t change_handler(sighandler_t (&install)(int, sighandler_t), int number,
                            sighandler_t handler)
{
    struct sigaction before = {};
    change_action(number, nullptr, &before);
    const sighandler_t old = install(number, handler);
    if (old == SIG_ERR)
        return old;

    struct sigaction after = {};
    if (handler != SIG_DFL && handler != SIG_IGN && REAL(sigaction)(number, nullptr, &after) == 0)
        change_action(number, &after, nullptr);
    return old == SIG_HOLD ? old : before.sa_handler;
}

} // namespace

void release_held_signals()
{
    const sigset_t held = to_set(thread.held_back.exchange(0));
    pthread_sigmask(SIG_UNBLOCK, &held, nullptr);
}

bool all_restart(uint64_t signals)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {};
        if ((signals & bit_of(number)) != 0 && REAL(sigaction)(number, nullptr, &action) == 0 &&
            (action.sa_flags & SA_RESTART) == 0)
            return false;
    }
    return true;
}

} // namespace wirelat::preload

using wirelat::preload::change_handler;

INTERPOSED int sigaction(int number, const struct sigaction* action, struct sigaction* old) noexcept
{
    return wirelat::preload::change_action(number, action, old);
}

INTERPOSED sighandler_t signal(int number, sighandler_t handler) noexcept
{
    return change_handler(REAL(signal), number, handler);
}

INTERPOSED sighandler_t sysv_signal(int number, sighandler_t handler) noexcept
{
    return change_handler(REAL(sysv_signal), number, handler);
}

INTERPOSED sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept
{
    return change_handler(REAL(sysv_signal), number, handler);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
INTERPOSED sighandler_t sigset(int number, sighandler_t handler) noexcept
{
    return change_handler(REAL(sigset), number, handler);
}
