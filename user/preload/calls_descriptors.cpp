// SPDX-License-Identifier: MIT
// libc's calls that copy and close descriptors.
#include "user/preload/real.hpp"
#include "user/preload/stack.hpp"

#include <sys/syscall.h>

#include <bit>
#include <climits>
#include <cstdarg>

namespace wirelat::preload {
namespace {

/// Runs `call`, which makes a copy of `fd` that replaces `target` unless that is negative.
template <typename Call>
int copy_descriptor(int fd, int target, Call call)
{
    if (is(fd, Kind::hidden))
        return fail(EBADF);
    if (is(target, Kind::hidden))
        return fail(EBUSY);
    if (fd == target || (!is_tracked(fd) && !is_tracked(target)))
        return call();

    int copy = -1;
    int code = 0;
    {
        const Locked lock;

        // Its datagrams are lost if it closes, but the call may yet fail.
        if (const auto& replaced = stack->socket_at(target))
            stack->shut(*replaced);
        copy = call();
        code = errno;
        if (copy >= 0) {
            stack->forget(copy);
            stack->add_copy(fd, copy);
        }
    }
    return copy >= 0 ? copy : fail(code);
}

int control(int (&real)(int, int, ...), int fd, int command, void* argument)
{
    const auto call = [&] { return real(fd, command, argument); };
    if (kind_of(fd) == Kind::ordinary || thread.is_inside)
        return call();
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC || kind_of(fd) == Kind::hidden)
        return copy_descriptor(fd, -1, call);

    const int result = call();
    if (result == 0 && command == F_SETFL) {
        const Locked lock;
        if (const auto& socket = stack->socket_at(fd)) {
            socket->receive_timeout.reset();
            if ((reinterpret_cast<uintptr_t>(argument) & O_ASYNC) != 0)
                stack->refuse(*socket, "it asks for SIGIO");
        }
    }
    return result;
}

void give_up(int fd, const char* reason)
{
    if (is_tracked(fd)) {
        const Locked lock;
        stack->give_up(fd, reason);
    }
}

/// The system calls that would go behind our back, if made through syscall().
bool needs_our_view(long number)
{
    switch (number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_ctl:
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_bind:
    case SYS_connect:
    case SYS_setsockopt:
    case SYS_shutdown:
        return true;
    default:
        return false;
    }
}

} // namespace
} // namespace wirelat::preload

using namespace wirelat::preload;

INTERPOSED int close(int fd)
{
    if (is(fd, Kind::hidden))
        return fail(EBADF);
    if (kind_of(fd) == Kind::hidden) {
        unhide(fd);
    } else if (is_tracked(fd)) {
        const Locked lock;
        stack->forget(fd);
    }
    return REAL(close)(fd);
}

INTERPOSED int close_range(unsigned first, unsigned last, int flags) noexcept
{
    if (stack == nullptr || thread.is_inside || first > last ||
        (flags & ~static_cast<int>(CLOSE_RANGE_UNSHARE)) != 0)
        return REAL(close_range)(first, last, flags);

    int code = 0;
    {
        const Locked lock;
        stack->forget_range(first, last);
        for (const unsigned hidden : hidden_descriptors()) {
            if (hidden < first || hidden > last)
                continue;
            if (hidden > first)
                REAL(close_range)(first, hidden - 1, flags);
            first = hidden + 1;
        }
        if (first <= last && REAL(close_range)(first, last, flags) != 0)
            code = errno;
    }
    return code == 0 ? 0 : fail(code);
}

INTERPOSED void closefrom(int first) noexcept
{
    close_range(std::max(first, 0), UINT_MAX, 0);
}

INTERPOSED int dup(int fd) noexcept
{
    return copy_descriptor(fd, -1, [=] { return REAL(dup)(fd); });
}

INTERPOSED int dup2(int fd, int target) noexcept
{
    return copy_descriptor(fd, target, [=] { return REAL(dup2)(fd, target); });
}

INTERPOSED int dup3(int fd, int target, int flags) noexcept
{
    return copy_descriptor(fd, target, [=] { return REAL(dup3)(fd, target, flags); });
}

INTERPOSED int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);
    return control(REAL(fcntl), fd, command, argument);
}

// The same function, on a 64-bit machine.
INTERPOSED [[gnu::alias("fcntl")]] int fcntl64(int fd, int command, ...);

INTERPOSED FILE* fdopen(int fd, const char* mode) noexcept
{
    // stdio reads and closes without passing here.
    if (is_tracked(fd)) {
        const Locked lock;
        stack->give_up(fd, "it was given to stdio");
        stack->forget(fd);
    }
    return REAL(fdopen)(fd, mode);
}

INTERPOSED long syscall(long number, ...) noexcept
{
    std::array<long, 6> words{};
    va_list arguments;
    va_start(arguments, number);
    for (long& word : words)
        word = va_arg(arguments, long);
    va_end(arguments);

    const auto as_int = [&](size_t index) { return static_cast<int>(words.at(index)); };
    switch (number) {
    case SYS_close:
        return kind_of(as_int(0)) == Kind::ordinary ? REAL(syscall)(number, words[0])
                                                    : close(as_int(0));
    case SYS_close_range:
        return close_range(as_int(0), as_int(1), as_int(2));
    case SYS_dup:
        return dup(as_int(0));
#ifdef SYS_dup2
    case SYS_dup2:
        return dup2(as_int(0), as_int(1));
#endif
    case SYS_dup3:
        return dup3(as_int(0), as_int(1), as_int(2));
    // libuv makes these two so. They pass on what is not ours to libc's, which are the same calls.
    case SYS_sendmmsg:
        return sendmmsg(as_int(0), std::bit_cast<mmsghdr*>(words[1]), as_int(2), as_int(3));
    case SYS_recvmmsg:
        return recvmmsg(as_int(0), std::bit_cast<mmsghdr*>(words[1]), as_int(2), as_int(3),
                        std::bit_cast<timespec*>(words[4]));
    default:
        break;
    }

    if (needs_our_view(number)) {
        constexpr const char* reason = "it is used through syscall()";
        give_up(as_int(0), reason);
        if (number == SYS_epoll_ctl)
            give_up(as_int(2), reason);
    }
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
