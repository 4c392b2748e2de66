// SPDX-License-Identifier: MIT
// Times calls on descriptors that are no sockets, while a UDP socket is open and in use.
//
//     other-calls ECHO_SERVER PORT
//
// Each call alternates between the C library's own function, which no preload library can reach,
// and the one that a program gets. Both thus meet the same moods of the machine.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { BATCH = 200, BATCHES = 501, EXCHANGES = 20 };

struct functions {
    ssize_t (*read)(int, void*, size_t);
    ssize_t (*write)(int, const void*, size_t);
    int (*poll)(struct pollfd*, nfds_t, int);
    int (*epoll_wait)(int, struct epoll_event*, int, int);
};

static int zero;
static int pipe_ends[2];
static int epoll;

static int must(long result, const char* action)
{
    if (result < 0)
        err(1, "cannot %s", action);
    return (int)result;
}

static void read_zero(const struct functions* call)
{
    char byte = 0;
    must(call->read(zero, &byte, 1), "read");
}

static void write_zero(const struct functions* call)
{
    must(call->write(zero, "x", 1), "write");
}

static void pass_through_pipe(const struct functions* call)
{
    char byte = 0;
    must(call->write(pipe_ends[1], &byte, 1), "write");
    must(call->read(pipe_ends[0], &byte, 1), "read");
}

static void poll_pipe(const struct functions* call)
{
    struct pollfd both[] = {{pipe_ends[0], POLLIN}, {pipe_ends[1], POLLOUT}};
    must(call->poll(both, 2, -1), "poll");
}

static void epoll_pipe(const struct functions* call)
{
    struct epoll_event event;
    must(call->epoll_wait(epoll, &event, 1, -1), "wait");
}

static double time_batch(void (*job)(const struct functions*), const struct functions* call)
{
    struct timespec began;
    struct timespec ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int i = 0; i < BATCH; i++)
        job(call);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    const long spent = (ended.tv_sec - began.tv_sec) * 1000000000 + ended.tv_nsec - began.tv_nsec;
    return (double)spent / BATCH;
}

static int compare(const void* left, const void* right)
{
    return (*(const double*)left > *(const double*)right) -
           (*(const double*)left < *(const double*)right);
}

static double median(double values[BATCHES])
{
    qsort(values, BATCHES, sizeof *values, compare);
    return values[BATCHES / 2];
}

static void measure(const char* name, void (*job)(const struct functions*),
                    const struct functions ways[2])
{
    double times[2][BATCHES];
    for (int batch = 0; batch < BATCHES; batch++)
        for (int turn = 0; turn < 2; turn++)
            times[(batch + turn) % 2][batch] = time_batch(job, &ways[(batch + turn) % 2]);
    printf("{\"call\": \"%s\", \"direct\": %.2f, \"program\": %.2f}\n", name, median(times[0]),
           median(times[1]));
}

static struct functions functions_of(void* library)
{
    return (struct functions){dlsym(library, "read"), dlsym(library, "write"),
                              dlsym(library, "poll"), dlsym(library, "epoll_wait")};
}

static void use_a_socket(const char* address, const char* port)
{
    const struct sockaddr_in server = {
        AF_INET, htons(strtol(port, NULL, 10)), {inet_addr(address)}};
    const struct timeval patience = {.tv_sec = 5};
    const int fd = must(socket(AF_INET, SOCK_DGRAM, 0), "open a socket");
    must(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), "set a time-out");
    must(connect(fd, (const struct sockaddr*)&server, sizeof server), "connect");
    for (int i = 0; i < EXCHANGES; i++) {
        // sockperf's header: a client wants a reply of 14 bytes.
        char message[14] = {[9] = 3, [13] = sizeof message};
        must(send(fd, message, sizeof message, 0), "send");
        must(recv(fd, message, sizeof message, 0), "receive the echo");
    }
}

int main(int count, char** arguments)
{
    if (count != 3)
        errx(2, "usage: other-calls ECHO_SERVER PORT");
    use_a_socket(arguments[1], arguments[2]);
    zero = must(open("/dev/zero", O_RDWR), "open /dev/zero");
    must(pipe(pipe_ends), "open a pipe");
    epoll = must(epoll_create1(0), "create an epoll set");
    must(epoll_ctl(epoll, EPOLL_CTL_ADD, pipe_ends[1], &(struct epoll_event){.events = EPOLLOUT}),
         "watch the pipe");

    const struct functions ways[] = {functions_of(dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD)),
                                     functions_of(RTLD_DEFAULT)};
    measure("read of /dev/zero", read_zero, ways);
    measure("write to /dev/zero", write_zero, ways);
    measure("write and read of a pipe", pass_through_pipe, ways);
    measure("poll of a pipe", poll_pipe, ways);
    measure("epoll_wait on a pipe", epoll_pipe, ways);
    return 0;
}
