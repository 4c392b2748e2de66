// SPDX-License-Identifier: MIT
// A sockperf server that knows nothing of wirelat: socket-server CALLS WAIT PAUSE_MS
//
// CALLS is from, msg, mmsg, rw or rwv. WAIT is block, poll or epoll. After each reply it pauses
// in a poll on nothing, as a program does that is busy with something else.
#include <err.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FLAGS_BYTE = 9, SPLIT = 5 };

static char buffer[2048];
static struct sockaddr_in peer;
static struct iovec pieces[2];
static struct mmsghdr message;

static int is(const char* given, const char* word)
{
    return strcmp(given, word) == 0;
}

static void describe_buffer(size_t size)
{
    pieces[0] = (struct iovec){buffer, SPLIT};
    pieces[1] = (struct iovec){buffer + SPLIT, size - SPLIT};
    message.msg_hdr = (struct msghdr){
        .msg_name = &peer, .msg_namelen = sizeof peer, .msg_iov = pieces, .msg_iovlen = 2};
}

static ssize_t receive(int fd, const char* calls)
{
    socklen_t size = sizeof peer;
    describe_buffer(sizeof buffer);
    if (is(calls, "from"))
        return recvfrom(fd, buffer, sizeof buffer, 0, (struct sockaddr*)&peer, &size);
    if (is(calls, "msg"))
        return recvmsg(fd, &message.msg_hdr, 0);
    if (is(calls, "mmsg"))
        return recvmmsg(fd, &message, 1, 0, NULL) == 1 ? (ssize_t)message.msg_len : -1;

    if (recvmsg(fd, &message.msg_hdr, MSG_PEEK) < 0 ||
        connect(fd, (struct sockaddr*)&peer, size) != 0)
        return -1;
    return is(calls, "rw") ? read(fd, buffer, sizeof buffer) : readv(fd, pieces, 2);
}

static ssize_t reply(int fd, const char* calls, size_t size)
{
    describe_buffer(size);
    if (is(calls, "from"))
        return sendto(fd, buffer, size, 0, (struct sockaddr*)&peer, sizeof peer);
    if (is(calls, "msg"))
        return sendmsg(fd, &message.msg_hdr, 0);
    if (is(calls, "mmsg"))
        return sendmmsg(fd, &message, 1, 0);
    return is(calls, "rw") ? write(fd, buffer, size) : writev(fd, pieces, 2);
}

int main(int argc, char** argv)
{
    if (argc != 4)
        errx(2, "usage: socket-server CALLS WAIT PAUSE_MS");
    const int pause_ms = (int)strtol(argv[3], NULL, 10);

    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    const int epoll = epoll_create1(0);
    const struct sockaddr_in local = {.sin_family = AF_INET, .sin_port = htons(11111)};
    struct epoll_event event = {.events = EPOLLIN};
    if (fd < 0 || bind(fd, (const struct sockaddr*)&local, sizeof local) != 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) != 0)
        err(1, "cannot listen");
    warnx("listening");

    while (1) {
        if (is(argv[2], "poll"))
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        if (is(argv[2], "epoll"))
            epoll_wait(epoll, &event, 1, -1);

        const ssize_t size = receive(fd, argv[1]);
        buffer[FLAGS_BYTE] &= ~1;
        if (size <= FLAGS_BYTE || reply(fd, argv[1], size) < 0)
            err(1, "cannot answer");
        if (pause_ms != 0)
            poll(NULL, 0, pause_ms);
    }
}
