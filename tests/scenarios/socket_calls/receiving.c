// SPDX-License-Identifier: MIT
// Every call that receives.
#include "calls.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

enum { ROOMY = 5000, MARGIN = 8 };

struct tray {
    struct name from;
    struct control control;
    size_t control_room;
    struct iovec parts[4];
    size_t room;
    char data[ROOMY + MARGIN];
};

static struct tray trays[4];

// The compiler calls the fortified forms where it knows a buffer's size, and it cannot know this.
static char* volatile unsized = trays[0].data;

static struct msghdr clear(struct tray* tray)
{
    memset(tray, UNTOUCHED, sizeof *tray);
    tray->room = chance(75) ? ROOMY : (size_t)ONE_OF(0, 1, 10, 50, 1472);
    tray->from.size = chance(85) ? sizeof tray->from.room : (size_t)ONE_OF(0, 2, 8, 16, 24, 28);
    tray->control_room = chance(70) ? sizeof tray->control.bytes - MARGIN : below(90);
    return (struct msghdr){.msg_name = chance(90) ? &tray->from : NULL,
                           .msg_namelen = tray->from.size,
                           .msg_iov = tray->parts,
                           .msg_iovlen = scatter(tray->data, tray->room, tray->parts),
                           .msg_control = chance(90) ? tray->control.bytes : NULL,
                           .msg_controllen = tray->control_room,
                           .msg_flags = UNTOUCHED};
}

static void show_data(const struct tray* tray)
{
    say(" room=%zu", tray->room);
    say_data(tray->data, tray->room + MARGIN);
}

static void show_message(const struct tray* tray, const struct msghdr* message)
{
    show_data(tray);
    say_name(&tray->from, message->msg_namelen);
    say_control(message, tray->control_room);
}

long receive_message(int fd, int flags)
{
    struct msghdr message = clear(trays);
    say("\n    fd=%d flags=%#x", fd, flags);
    const long size = CALL(recvmsg(fd, &message, flags));
    const int code = errno;
    if (size >= 0 || code != EAGAIN)
        show_message(trays, &message);
    errno = code;
    return size;
}

void drain(int fd)
{
    while (kernel_option(fd, SOL_IP, IP_RECVERR) + kernel_option(fd, SOL_IPV6, IPV6_RECVERR) > 0 &&
           receive_message(fd, MSG_ERRQUEUE | MSG_DONTWAIT) >= 0)
        ;
    for (unsigned i = 0; i < 200; i++)
        if (receive_message(fd, MSG_DONTWAIT) < 0 && errno != ECONNREFUSED && errno != EMSGSIZE)
            break;
    for (unsigned i = 0; i < socket_count; i++)
        if (sockets[i].fd == fd)
            sockets[i].facts->waiting = 0;
}

void drain_all(void)
{
    for (unsigned i = 0; i < socket_count; i++)
        drain(sockets[i].fd);
}

static bool gives_up(int fd)
{
    // Each time-out takes a tick of the kernel's, so they are rationed.
    return is_nonblocking(fd) || (times_out(fd) && chance(20));
}

static void take(const struct held* held, unsigned count)
{
    unsigned* waiting = &held->facts->waiting;
    *waiting -= count < *waiting ? count : *waiting;
}

static void receive_batch(const struct held* held, int flags)
{
    struct mmsghdr batch[COUNT(trays)];
    const unsigned count = below(COUNT(batch) + 1);
    for (unsigned i = 0; i < count; i++)
        batch[i] = (struct mmsghdr){clear(&trays[i]), UNTOUCHED};
    if (chance(40) || (held->facts->waiting < count && !(flags & MSG_DONTWAIT)))
        flags |= MSG_WAITFORONE;
    struct timespec patience = {.tv_sec = ONE_OF(0, 100, 100)};
    const bool timed = chance(20);
    say(" count=%u flags=%#x patience=%ld", count, flags, timed ? patience.tv_sec : -1);
    CALL(recvmmsg(held->fd, batch, count, flags, timed ? &patience : NULL));
    for (unsigned i = 0; i < count; i++) {
        say("\n    length=%u", batch[i].msg_len);
        show_message(&trays[i], &batch[i].msg_hdr);
    }
    take(held, flags & MSG_PEEK ? 0 : count);
}

static void receive_with_flags(int fd, int flags)
{
    struct tray* tray = trays;
    clear(tray);
    say(" flags=%#x", flags);
    switch (below(5)) {
    case 0:
        CALL(recv(fd, trays[0].data, tray->room, flags));
        break;
    case 1:
        CALL(recv(fd, unsized, tray->room, flags));
        break;
    case 2:
        CALL(recvfrom(fd, trays[0].data, tray->room, flags, &tray->from.any, &tray->from.size));
        break;
    case 3:
        CALL(recvfrom(fd, unsized, tray->room, flags, &tray->from.any, &tray->from.size));
        break;
    default:
        CALL(recvfrom(fd, unsized, tray->room, flags, NULL, NULL));
    }
    show_data(tray);
    say_name(&tray->from, tray->from.size);
}

static void read_as_file(int fd)
{
    struct tray* tray = trays;
    const int parts = (int)clear(tray).msg_iovlen;
    switch (below(6)) {
    case 0:
    case 1:
        CALL(read(fd, trays[0].data, tray->room));
        break;
    case 2:
    case 3:
        CALL(read(fd, unsized, tray->room));
        break;
    default:
        CALL(readv(fd, tray->parts, parts));
    }
    show_data(tray);
}

static void receive_from(const struct held* held)
{
    const bool returns = held->facts->waiting > 0 || gives_up(held->fd);
    if (returns && chance(25)) {
        read_as_file(held->fd);
        take(held, 1);
        return;
    }
    int flags = returns && chance(75) ? 0 : MSG_DONTWAIT;
    flags |= (chance(15) ? MSG_PEEK : 0) | (chance(15) ? MSG_TRUNC : 0);
    flags |= chance(5) ? ONE_OF(MSG_WAITALL, MSG_CMSG_CLOEXEC, MSG_NOSIGNAL) : 0;
    if (chance(20)) {
        receive_batch(held, flags);
        return;
    }
    if (chance(50))
        receive_message(held->fd, flags);
    else
        receive_with_flags(held->fd, flags);
    take(held, flags & MSG_PEEK ? 0 : 1);
}

void receive_some(void)
{
    const struct held* held = any_socket();
    if (chance(25))
        drain(held->fd);
    else
        receive_from(held);
}

void receive_badly(void)
{
    static struct iovec too_many[IOV_MAX + 1];
    const struct held* held = any_socket();
    struct tray* tray = trays;
    struct msghdr message = clear(tray);
    int flags = MSG_DONTWAIT | ONE_OF(0, 0, MSG_PEEK);
    const unsigned fault = below(7);
    say(" fault=%u flags=%#x", fault, flags);
    take(held, 1);
    switch (fault) {
    case 0:
        tray->parts[0] = (struct iovec){NULL, below(2)};
        break;
    case 1:
        message.msg_iov = too_many;
        message.msg_iovlen = ONE_OF(0, IOV_MAX, IOV_MAX + 1);
        break;
    case 2:
        message.msg_iov = NULL;
        break;
    case 3:
        message.msg_namelen = -1;
        break;
    case 4:
        tray->parts[0].iov_len = SIZE_MAX;
        break;
    case 5:
        flags |= ONE_OF(MSG_OOB, MSG_ERRQUEUE);
        break;
    default:
        tray->from.size = -1;
        CALL(recvfrom(held->fd, unsized, tray->room, flags, &tray->from.any,
                      chance(50) ? &tray->from.size : NULL));
        return;
    }
    // What a failed call leaves in its buffers is not defined.
    if (CALL(recvmsg(held->fd, &message, flags)) >= 0)
        show_message(tray, &message);
}

void read_with_offset(void)
{
    const struct held* held = any_socket();
    prime(held);
    const int parts = (int)clear(trays).msg_iovlen;
    CALL(preadv2(held->fd, trays->parts, parts, ONE_OF(-1, -1, -1, 0), RWF_NOWAIT));
    show_data(trays);
    take(held, 1);
}

void ask_queue(void)
{
    const int fd = any_socket()->fd;
    int size = -1;
    CALL(ioctl(fd, FIONREAD, &size));
    say(" next=%d", size);
}
