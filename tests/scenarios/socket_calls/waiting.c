// SPDX-License-Identifier: MIT
// poll, select and epoll, over sockets and pipes together.
#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

enum { PIPES = 2, EPOLLS = 2, MOST_WATCHES = 64, CLOSED = 800 };

static int pipes[PIPES][2];
static int epolls[EPOLLS];

/// A registration's data is its index here, and its flags say whether it is edge-triggered.
static uint32_t watches[EPOLLS][MOST_WATCHES];
static unsigned watch_count[EPOLLS];

static struct pollfd polled[MOST_SOCKETS + 4];
static struct pollfd* volatile unsized = polled;

void open_waiters(void)
{
    for (unsigned i = 0; i < PIPES; i++)
        must(CALL(pipe2(pipes[i], O_NONBLOCK | O_CLOEXEC)), "open a pipe");
    epolls[0] = must(CALL(epoll_create1(EPOLL_CLOEXEC)), "create an epoll set");
    epolls[1] = must(CALL(epoll_create(1)), "create an epoll set");
    memset(watch_count, 0, sizeof watch_count);
}

void stir_pipe(void)
{
    const int* ends = pipes[below(PIPES)];
    char bytes[64];
    say(" fd=%d", ends[0]);
    if (chance(40))
        CALL(write(ends[1], "x", 1));
    else
        CALL(read(ends[0], bytes, sizeof bytes));
}

/// Sets `ready` if it is sure to be readable.
static int any_descriptor(bool* ready)
{
    if (chance(25)) {
        const int fd = pipes[below(PIPES)][chance(15)];
        say(" fd=%d", fd);
        return fd;
    }
    const struct held* held = any_socket();
    *ready |= held->facts->waiting > 0;
    return held->fd;
}

/// In microseconds, or -1 for ever.
static long random_patience(bool ready)
{
    const long patience = ready ? ONE_OF(-1, 0, 100000000) : ONE_OF(0, 0, 0, 0, 0, 100);
    say(" patience=%ld", patience);
    return patience;
}

static struct timespec* as_timespec(long patience)
{
    static struct timespec time;
    time = (struct timespec){patience / 1000000, patience % 1000000 * 1000};
    return patience < 0 ? NULL : &time;
}

static int as_milliseconds(long patience)
{
    return patience < 0 ? -1 : (int)((patience + 999) / 1000);
}

static const sigset_t* random_mask(void)
{
    static sigset_t none;
    return chance(50) ? &none : NULL;
}

static void poll_in_any_way(unsigned count, long patience)
{
    switch (below(4)) {
    case 0:
        CALL(poll(polled, count, as_milliseconds(patience)));
        break;
    case 1:
        CALL(poll(unsized, count, as_milliseconds(patience)));
        break;
    case 2:
        CALL(ppoll(polled, count, as_timespec(patience), random_mask()));
        break;
    default:
        CALL(ppoll(unsized, count, as_timespec(patience), random_mask()));
    }
    for (unsigned i = 0; i < count; i++)
        say(" %d:%#x>%#x", polled[i].fd, polled[i].events, polled[i].revents);
}

void poll_some(void)
{
    const unsigned count = 1 + below(COUNT(polled));
    bool ready = false;
    for (unsigned i = 0; i < count; i++) {
        bool readable = false;
        const int fd = chance(97) ? any_descriptor(&readable) : ONE_OF(-1, CLOSED);
        const int events = chance(70) ? POLLIN
                                      : ONE_OF(0, POLLOUT, POLLIN | POLLOUT, POLLRDNORM, POLLPRI,
                                               POLLIN | POLLRDHUP | POLLWRNORM | POLLWRBAND);
        polled[i] = (struct pollfd){.fd = fd, .events = (short)events, .revents = UNTOUCHED};
        ready |= readable && events & POLLIN;
    }
    poll_in_any_way(count, random_patience(ready));
}

static void select_in_any_way(int end, fd_set sets[3], long patience)
{
    fd_set* writable = &sets[1];
    fd_set* exceptional = chance(50) ? &sets[2] : NULL;
    struct timeval time = {patience / 1000000, patience % 1000000};
    if (chance(50)) {
        CALL(pselect(end, sets, writable, exceptional, as_timespec(patience), random_mask()));
    } else if (CALL(select(end, sets, writable, exceptional, patience < 0 ? NULL : &time)) == 0) {
        say(" left=%ld", time.tv_sec + time.tv_usec);
    } else if (patience > 1000000) {
        say(" most_left=%d", time.tv_sec > patience / 2000000);
    }
    for (int fd = 0; fd < FD_SETSIZE; fd++)
        for (unsigned set = 0; set < 3; set++)
            if (FD_ISSET(fd, &sets[set]))
                say(" %d:%c", fd, "rwx"[set]);
}

void select_some(void)
{
    fd_set sets[3];
    memset(sets, 0, sizeof sets);
    bool ready = false;
    int end = 0;
    for (unsigned count = 1 + below(6); count > 0; count--) {
        bool readable = false;
        const int fd = any_descriptor(&readable);
        const unsigned set = ONE_OF(0, 0, 0, 0, 0, 1, 2);
        FD_SET(fd, &sets[set]);
        ready |= readable && set == 0;
        end = fd >= end ? fd + 1 : end;
    }
    select_in_any_way(chance(80) ? end : FD_SETSIZE, sets, random_patience(ready));
}

static int wait_in_any_way(int epoll, struct epoll_event* events, int room, long patience)
{
    errno = 0;
    switch (below(4)) {
    case 0:
        return epoll_pwait(epoll, events, room, as_milliseconds(patience), random_mask());
    case 1:
        return epoll_pwait2(epoll, events, room, as_timespec(patience), random_mask());
    default:
        return epoll_wait(epoll, events, room, as_milliseconds(patience));
    }
}

void change_epoll(void)
{
    // The parent would not know of a child's registrations.
    const unsigned set = below(EPOLLS);
    if (is_child || watch_count[set] == MOST_WATCHES)
        return;
    bool ready = false;
    const int fd = any_descriptor(&ready);
    // Edges of EPOLLOUT after each send are a known difference, so that is level-triggered here.
    struct epoll_event event = {
        .events = ONE_OF(EPOLLIN, EPOLLIN, EPOLLIN | EPOLLET, EPOLLIN | EPOLLET, EPOLLRDNORM, 0,
                         EPOLLIN | EPOLLRDHUP | EPOLLET, EPOLLIN | EPOLLOUT, EPOLLOUT),
        .data.u64 = watch_count[set]};
    const int operation = ONE_OF(EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_MOD, EPOLL_CTL_DEL);
    say(" set=%u operation=%d events=%#x data=%u", set, operation, event.events, watch_count[set]);
    if (CALL(epoll_ctl(epolls[set], operation, fd, &event)) == 0 && operation != EPOLL_CTL_DEL)
        watches[set][watch_count[set]++] = event.events;
}

// epoll promises no order. It does promise a full result while there is more, each edge once, and
// a turn for everything that is ready, so that is what shows.
void wait_on_epoll(void)
{
    const unsigned set = below(EPOLLS);
    const int room = ONE_OF(1, 2, 3, MOST_WATCHES, MOST_WATCHES);
    const unsigned rounds = room == MOST_WATCHES ? 1 : 2 * watch_count[set] + 1;
    uint32_t seen[MOST_WATCHES] = {0};
    unsigned times[MOST_WATCHES] = {0};
    say(" set=%u room=%d", set, room);
    for (unsigned round = 0; round < rounds; round++) {
        struct epoll_event events[MOST_WATCHES];
        const int count =
            wait_in_any_way(epolls[set], events, room, round ? 0 : random_patience(false));
        if (round == 0 || count < 0)
            result("epoll_wait", count);
        for (int i = 0; i < count; i++) {
            const uint64_t watch = events[i].data.u64;
            must(watch < watch_count[set] ? 0 : -1, "recognise the data of an epoll event");
            seen[watch] |= events[i].events;
            times[watch]++;
        }
    }
    for (unsigned i = 0; i < watch_count[set]; i++)
        if (times[i] != 0)
            say(" %u:%#x*%u", i, seen[i], rounds == 1 || watches[set][i] & EPOLLET ? times[i] : 1);
}

static int watch_alone(int fd, uint32_t events)
{
    const int epoll = must(epoll_create1(0), "create an epoll set");
    struct epoll_event event = {.events = events, .data.fd = fd};
    say(" events=%#x", events);
    CALL(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
    return epoll;
}

static void wait_alone(int epoll, long patience)
{
    struct epoll_event event = {0};
    result("epoll_wait", wait_in_any_way(epoll, &event, 1, patience));
    say(" %d:%#x", event.data.fd, event.events);
}

void use_rare_epoll(void)
{
    const struct held* held = any_socket();
    prime(held);
    const int inner = watch_alone(
        held->fd, EPOLLIN | ONE_OF(0, 0, EPOLLONESHOT, EPOLLEXCLUSIVE, EPOLLOUT | EPOLLET));
    int waited = inner;
    if (chance(25)) {
        waited = watch_alone(inner, EPOLLIN);
    } else if (chance(25)) {
        waited = must(dup(inner), "duplicate an epoll set");
    } else if (chance(50)) {
        polled[0] = (struct pollfd){.fd = inner, .events = POLLIN};
        poll_in_any_way(1, 0);
    }
    wait_alone(waited, 0);
    wait_alone(waited, 0);
    if (waited != inner)
        close(waited);
    close(inner);
}

void sleep_until_readable(const struct held* held)
{
    const int fd = held->fd;
    const long patience = ONE_OF(-1, 100000000);
    const unsigned way = below(!is_nonblocking(fd) && !times_out(fd) ? 5 : 3);
    if (way == 0) {
        polled[0] = (struct pollfd){.fd = fd, .events = POLLIN};
        poll_in_any_way(1, patience);
    } else if (way == 1) {
        fd_set sets[3];
        memset(sets, 0, sizeof sets);
        FD_SET(fd, sets);
        select_in_any_way(fd + 1, sets, patience);
    } else if (way == 2) {
        const int epoll = watch_alone(fd, EPOLLIN | ONE_OF(0, EPOLLET));
        wait_alone(epoll, patience);
        close(epoll);
    } else {
        receive_message(fd, ONE_OF(0, MSG_PEEK));
    }
}
