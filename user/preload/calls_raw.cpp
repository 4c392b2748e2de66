// SPDX-License-Identifier: MIT
// syscall(), through which a program could go behind our back.
#include "user/preload/fork.hpp"
#include "user/preload/real.hpp"
#include "user/preload/stack.hpp"

#include <sched.h>
#include <sys/select.h>
#include <sys/syscall.h>

#include <bit>
#include <cstdarg>

namespace wirelat::preload {
namespace {

using Words = std::array<long, 6>;

void give_up(long fd)
{
    give_up_if_tracked(static_cast<int>(fd), "it is used through syscall()");
}

template <typename T>
const T* as_pointer(long word)
{
    return std::bit_cast<const T*>(word);
}

/// Leaves to the kernel each socket that the call reads, writes, changes or waits for.
void give_up_named(long number, const Words& words)
{
    switch (number) {
    case SYS_epoll_ctl:
        give_up(words[2]);
        [[fallthrough]];
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
    case SYS_bind:
    case SYS_connect:
    case SYS_setsockopt:
    case SYS_shutdown:
        give_up(words[0]);
        break;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        for (unsigned index = 0; words[0] != 0 && index < static_cast<unsigned>(words[1]); index++)
            give_up(as_pointer<pollfd>(words[0])[index].fd);
        break;
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        for (int fd = 0; words[1] != 0 && fd < std::min(static_cast<int>(words[0]), FD_SETSIZE);
             fd++)
            if (FD_ISSET(fd, as_pointer<fd_set>(words[1])))
                give_up(fd);
        break;
    default:
        break;
    }
}

bool is_fork(long number, const Words& words)
{
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    return number == SYS_clone && (words[0] & (CLONE_VM | CLONE_FILES)) == 0 && words[1] == 0;
}

} // namespace
} // namespace wirelat::preload

using namespace wirelat::preload;

INTERPOSED long syscall(long number, ...) noexcept
{
    Words words{};
    va_list arguments;
    va_start(arguments, number);
    for (long& word : words)
        word = va_arg(arguments, long);
    va_end(arguments);

    const auto call = [&] {
        return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    };
    const auto as_int = [&](size_t index) { return static_cast<int>(words.at(index)); };
    switch (number) {
    case SYS_close:
        return kind_of(as_int(0)) == Kind::ordinary ? call() : close(as_int(0));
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
    // libuv makes these two so.
    case SYS_sendmmsg:
        return sendmmsg(as_int(0), std::bit_cast<mmsghdr*>(words[1]), as_int(2), as_int(3));
    case SYS_recvmmsg:
        return recvmmsg(as_int(0), std::bit_cast<mmsghdr*>(words[1]), as_int(2), as_int(3),
                        std::bit_cast<timespec*>(words[4]));
    default:
        give_up_named(number, words);
        return is_fork(number, words) ? fork_with(call) : call();
    }
}
