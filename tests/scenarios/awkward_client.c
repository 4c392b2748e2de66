// SPDX-License-Identifier: MIT
/*
 * awkward-client ADDRESS PORT: talks to a UDP echo server in the ways that could leave a library's
 * lock held. It prints what it saw.
 */
#include <arpa/inet.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

enum { JUMPS = 2000, CANCELS = 20, THREADS = 4, EXCHANGES = 500, ASLEEP_BY = 50000 };

static struct sockaddr_in server = {.sin_family = AF_INET};
static sigjmp_buf landing;
static volatile sig_atomic_t jumps;
static int stormy;

static int open_socket(void)
{
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    if (connect(fd, (struct sockaddr*)&server, sizeof server) != 0)
        abort();
    return fd;
}

static int exchange(int fd, long number)
{
    long reply = -1;
    return write(fd, &number, sizeof number) == sizeof number &&
           read(fd, &reply, sizeof reply) == sizeof reply && reply == number;
}

static void jump(int number)
{
    siglongjmp(landing, number); // NOLINT(*-signal-handler,cert-sig30-c)
}

static void send_and_jump(int number)
{
    (void)!write(stormy, "signal", sizeof "signal"); // NOLINT(*-signal-handler,cert-sig30-c)
    jumps++;
    jump(number);
}

static void jump_out_of_calls(void)
{
    const struct itimerval storm = {{0, 97}, {0, 97}};
    char unused[16];

    stormy = open_socket();
    exchange(stormy, 0);
    if (sigsetjmp(landing, 1) == 0) {
        signal(SIGALRM, send_and_jump);
        setitimer(ITIMER_REAL, &storm, NULL);
    }
    while (jumps < JUMPS)
        recv(stormy, unused, sizeof unused, MSG_DONTWAIT);
    signal(SIGALRM, SIG_IGN);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    close(stormy);
}

static int answered_after_timeout(void)
{
    char unused = 0;
    volatile int answered = 0;

    stormy = open_socket();
    if (sigsetjmp(landing, 1) == 0) {
        signal(SIGALRM, jump);
        ualarm(ASLEEP_BY, 0);
        (void)!read(stormy, &unused, sizeof unused);
    }
    for (long number = 0; number < (long)THREADS * EXCHANGES; number++)
        answered += exchange(stormy, number);
    close(stormy);
    return answered;
}

static void* wait_forever(void* fd)
{
    char unused = 0;
    exchange(*(int*)fd, 1);
    (void)!read(*(int*)fd, &unused, sizeof unused);
    return NULL;
}

static int cancel_readers(void)
{
    int cancelled = 0;
    for (int round = 0; round < CANCELS; round++) {
        int fd = open_socket();
        pthread_t reader = 0;
        void* outcome = NULL;
        pthread_create(&reader, NULL, wait_forever, &fd);
        usleep(round * 200);
        pthread_cancel(reader);
        pthread_join(reader, &outcome);
        cancelled += outcome == PTHREAD_CANCELED; // NOLINT(performance-no-int-to-ptr)
        close(fd);
    }
    return cancelled;
}

static void* converse(void* answered)
{
    const int fd = open_socket();
    for (long number = 0; number < EXCHANGES; number++)
        *(int*)answered += exchange(fd, number + (long)fd * EXCHANGES);
    close(fd);
    return NULL;
}

int main(int argc, char** argv)
{
    pthread_t threads[THREADS];
    int answered[THREADS] = {0};

    if (argc != 3 || inet_pton(AF_INET, argv[1], &server.sin_addr) != 1)
        return 2;
    server.sin_port = htons(strtol(argv[2], NULL, 10));

    int total = answered_after_timeout();
    const int cancelled = cancel_readers();
    for (int thread = 0; thread < THREADS; thread++)
        pthread_create(&threads[thread], NULL, converse, &answered[thread]);
    for (int thread = 0; thread < THREADS; thread++) {
        pthread_join(threads[thread], NULL);
        total += answered[thread];
    }
    jump_out_of_calls();
    printf("cancelled %d, answered %d\n", cancelled, total);
    return 0;
}
