// SPDX-License-Identifier: MIT
// libc's calls that copy and close descriptors.
#include "user/preload/real.hpp"
#include "user/preload/stack.hpp"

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
    if (!is_active() || first > last || (flags & ~static_cast<int>(CLOSE_RANGE_UNSHARE)) != 0)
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
