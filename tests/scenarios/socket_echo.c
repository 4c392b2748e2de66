// SPDX-License-Identifier: MIT
// An echo server for one client, which knows nothing of wirelat.
//
//     socket-echo PROTOCOL CALLS WAIT THINK_US BUSY_US
//
// PROTOCOL is udp or tcp. CALLS is from, msg, mmsg, rw, rwv, file, ring, ring-msg or ring-rw. WAIT
// is block, spin, poll or epoll. It thinks before each reply, and is busy elsewhere after it.
#include <err.h>
#include <errno.h>
#include <liburing.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { PORT = 11111, SPLIT = 5 };

static char buffer[65536];
static struct iovec pieces[2];
static struct mmsghdr message = {.msg_hdr = {.msg_iov = pieces, .msg_iovlen = 2}};
static struct io_uring ring;
static const char* calls;

static int is(const char* given, const char* word)
{
    return strcmp(given, word) == 0;
}

static void spin(long microseconds)
{
    struct timespec began;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &began);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - began.tv_sec) * 1000000 + (now.tv_nsec - began.tv_nsec) / 1000 <
           microseconds);
}

static ssize_t through_ring(int fd, size_t size, int sending)
{
    struct io_uring_sqe* request = io_uring_get_sqe(&ring);
    if (is(calls, "ring"))
        io_uring_prep_rw(sending ? IORING_OP_SEND : IORING_OP_RECV, request, fd, buffer, size, 0);
    else if (is(calls, "ring-msg"))
        io_uring_prep_rw(sending ? IORING_OP_SENDMSG : IORING_OP_RECVMSG, request, fd,
                         &message.msg_hdr, 1, 0);
    else
        io_uring_prep_rw(sending ? IORING_OP_WRITEV : IORING_OP_READ, request, fd,
                         sending ? (void*)pieces : buffer, sending ? 2 : size, 0);

    struct io_uring_cqe* done = NULL;
    if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &done) != 0)
        return -1;
    const ssize_t result = done->res;
    io_uring_cqe_seen(&ring, done);
    return result;
}

static ssize_t through_file(int fd, size_t size)
{
    const int file = memfd_create("reply", 0);
    off_t from = 0;
    const ssize_t sent = write(file, buffer, size) < 0 ? -1 : sendfile(fd, file, &from, size);
    close(file);
    return sent;
}

static ssize_t transfer(int fd, size_t size, int sending, int flags)
{
    pieces[0] = (struct iovec){buffer, SPLIT};
    pieces[1] = (struct iovec){buffer + SPLIT, size - SPLIT};
    if (strncmp(calls, "ring", 4) == 0)
        return through_ring(fd, size, sending);
    if (is(calls, "file") && sending)
        return through_file(fd, size);
    if (is(calls, "msg"))
        return sending ? sendmsg(fd, &message.msg_hdr, 0) : recvmsg(fd, &message.msg_hdr, flags);
    if (is(calls, "mmsg"))
        return (sending ? sendmmsg(fd, &message, 1, 0) : recvmmsg(fd, &message, 1, flags, NULL)) ==
                       1
                   ? (ssize_t)message.msg_len
                   : -1;
    if (is(calls, "rw"))
        return sending ? write(fd, buffer, size) : read(fd, buffer, size);
    if (is(calls, "rwv"))
        return sending ? writev(fd, pieces, 2) : readv(fd, pieces, 2);
    return sending ? send(fd, buffer, size, 0) : recv(fd, buffer, size, flags);
}

static int meet_client(int is_tcp)
{
    const int yes = 1;
    int fd = socket(AF_INET6, is_tcp ? SOCK_STREAM : SOCK_DGRAM, 0);
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_port = htons(PORT)};
    socklen_t size = sizeof address;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        bind(fd, (struct sockaddr*)&address, size) != 0 || (is_tcp && listen(fd, 1) != 0))
        err(1, "cannot listen");
    warnx("listening");

    if (is_tcp) {
        fd = accept(fd, NULL, NULL);
        if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) != 0)
            err(1, "cannot accept");
    } else if (recvfrom(fd, buffer, 1, MSG_PEEK, (struct sockaddr*)&address, &size) < 0 ||
               connect(fd, (struct sockaddr*)&address, size) != 0) {
        err(1, "cannot connect");
    }
    return fd;
}

int main(int argc, char** argv)
{
    if (argc != 6)
        errx(2, "usage: socket-echo PROTOCOL CALLS WAIT THINK_US BUSY_US");
    calls = argv[2];
    const char* wait = argv[3];
    const long think = strtol(argv[4], NULL, 10);
    const struct timespec busy = {.tv_nsec = 1000 * strtol(argv[5], NULL, 10)};

    const int fd = meet_client(is(argv[1], "tcp"));
    const int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) != 0 || io_uring_queue_init(4, &ring, 0) != 0)
        err(1, "cannot prepare to wait");

    while (1) {
        if (is(wait, "poll"))
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        if (is(wait, "epoll"))
            epoll_wait(epoll, &event, 1, -1);

        const ssize_t size = transfer(fd, sizeof buffer, 0, is(wait, "spin") ? MSG_DONTWAIT : 0);
        if (size < 0 && errno == EAGAIN)
            continue;
        if (size <= SPLIT)
            return 0;
        spin(think);
        if (transfer(fd, size, 1, 0) != size)
            err(1, "cannot answer");

        // A poll, but not for the socket: the tracer must not take it for waiting.
        if (busy.tv_nsec != 0)
            ppoll(NULL, 0, &busy, NULL);
    }
}
