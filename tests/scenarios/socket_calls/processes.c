// SPDX-License-Identifier: MIT
// Sockets that reach another process, with datagrams waiting.
#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void wait_for(pid_t child)
{
    int status = 0;
    must(waitpid(child, &status, 0), "wait for a child");
    say("\n    child status=%#x", status);
    for (unsigned i = 0; i < socket_count; i++)
        sockets[i].facts->waiting = 0;
}

void fork_child(void)
{
    if (is_child)
        return;
    const struct held* held = any_socket();
    prime(held);
    const unsigned errand = below(3);
    fflush(stdout);
    const pid_t child = must(fork(), "fork");
    if (child == 0) {
        is_child = true;
        if (errand == 1)
            receive_message(held->fd, MSG_DONTWAIT);
        if (errand == 2)
            take_steps(20);
        fflush(stdout);
        if (chance(50))
            _exit(0);
        exit(0);
    }
    wait_for(child);
    // The parent does not know how much the child has left waiting.
    if (errand == 2)
        drain_all();
}

char* bequeath_socket(void)
{
    static char number[16];
    const struct held* held = any_socket();
    prime(held);
    CALL(fcntl(held->fd, F_SETFD, 0));
    snprintf(number, sizeof number, "%d", held->fd);
    fflush(stdout);
    return number;
}

void spawn_reader(void)
{
    char* arguments[] = {"/proc/self/exe", bequeath_socket(), NULL};
    pid_t child = 0;
    if (chance(50)) {
        errno = posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ);
        must(-errno, "spawn a reader");
    } else {
        child = must(fork(), "fork");
        if (child == 0)
            must(execv(arguments[0], arguments), "execute a reader");
    }
    wait_for(child);
}

void pass_socket(void)
{
    struct held* held = any_socket();
    prime(held);
    int pair[2];
    must(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair), "open a socket pair");
    struct control control = {0};
    add_control(&control, SOL_SOCKET, SCM_RIGHTS, &held->fd, sizeof held->fd);
    struct mmsghdr batch = {{.msg_control = control.bytes, .msg_controllen = control.size}};
    if (chance(70))
        CALL(sendmsg(pair[0], &batch.msg_hdr, 0));
    else
        CALL(sendmmsg(pair[0], &batch, 1, 0));

    const bool keeps_both = socket_count < MOST_SOCKETS && chance(50);
    if (keeps_both)
        sockets[socket_count++] = *held;
    else
        CALL(close(held->fd));
    must(CALL(recvmsg(pair[1], &batch.msg_hdr, 0)), "receive a socket");
    memcpy(&held->fd, control.bytes + sizeof(struct cmsghdr), sizeof held->fd);
    say(" fd=%d", held->fd);
    close(pair[0]);
    close(pair[1]);
}
