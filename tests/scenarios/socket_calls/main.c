// SPDX-License-Identifier: MIT
// Makes a seeded random sequence of socket calls, and prints all that they return. Two runs on one
// testbed print the same, and so must a run under `wirelat run`. It needs to be on one CPU.
//
//     socket-calls PEER_NETNS FIRST_SEED LAST_SEED [INHERITED_SOCKET]
//     socket-calls INHERITED_SOCKET
#include "calls.h"

#include <errno.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STEPS = 400, STUCK_SECONDS = 5 };

struct step {
    const char* name;
    void (*take)(void);
    unsigned weight;
    unsigned percent_of_seeds; ///< With every kind in every seed, few sockets would stay fast.
};

#define STEP(take, weight, percent) {#take, take, weight, percent}

static const struct step steps[] = {
    STEP(arrive, 100, 100),      STEP(receive_some, 160, 100),  STEP(send_some, 100, 100),
    STEP(arrive_astray, 15, 50), STEP(send_astray, 20, 50),     STEP(arrive_in_group, 30, 40),
    STEP(receive_badly, 10, 30), STEP(send_badly, 10, 30),      STEP(ask_queue, 15, 60),
    STEP(poll_some, 30, 60),     STEP(select_some, 20, 50),     STEP(stir_pipe, 15, 70),
    STEP(change_epoll, 25, 70),  STEP(wait_on_epoll, 50, 70),   STEP(wake_sleeper, 4, 20),
    STEP(open_socket, 5, 70),    STEP(close_socket, 5, 60),     STEP(duplicate_socket, 5, 40),
    STEP(bind_socket, 4, 80),    STEP(connect_socket, 6, 50),   STEP(disconnect_socket, 5, 50),
    STEP(change_option, 20, 70), STEP(change_blocking, 10, 60), STEP(change_membership, 12, 50),
    STEP(ask_names, 5, 50),      STEP(set_rare_option, 4, 25),  STEP(leave_fast_path, 2, 20),
    STEP(use_rare_epoll, 3, 20), STEP(fork_child, 2, 20),       STEP(spawn_reader, 2, 10),
    STEP(pass_socket, 2, 15),    STEP(read_with_offset, 2, 10),
};

bool is_child;

static unsigned weights[COUNT(steps)];
static unsigned total_weight;

void take_steps(unsigned count)
{
    for (unsigned number = 0; number < count; number++) {
        unsigned kind = 0;
        for (unsigned rest = below(total_weight); rest >= weights[kind]; kind++)
            rest -= weights[kind];
        say("\n%s%u %s:", is_child ? "child " : "", number, steps[kind].name);
        alarm(STUCK_SECONDS);
        steps[kind].take();
        settle();
        show_what_the_peer_got();
    }
}

static void play(unsigned long seed)
{
    say("\nseed %lu:", seed);
    seed_dice(seed);
    total_weight = 0;
    for (unsigned i = 0; i < COUNT(steps); i++) {
        weights[i] = chance(steps[i].percent_of_seeds) ? steps[i].weight : 0;
        total_weight += weights[i];
    }
    reset_ephemeral_ports();
    forget_sockets();
    forget_frames();
    open_waiters();
    for (unsigned count = 1 + below(3); count > 0; count--) {
        say("\n    open:");
        open_socket();
    }
    take_steps(STEPS);
    say("\nend:");
    drain_all();
}

static int first_free_descriptor(void)
{
    const int fd = must(dup(STDIN_FILENO), "duplicate a descriptor");
    close(fd);
    return fd;
}

static void give_up(int number)
{
    // The main thread is blocked in a call, and so not inside stdio.
    say(" STUCK\n");
    exit(128 + number);
}

static void prepare(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
    signal(SIGPIPE, SIG_IGN);
    ifindex = (int)if_nametoindex("eth0");
}

int main(int count, char** arguments)
{
    if (count != 2 && count != 4 && count != 5) {
        fputs("usage: socket-calls PEER_NETNS FIRST_SEED LAST_SEED\n", stderr);
        return 2;
    }
    if (count != 4) {
        seed_dice(0);
        const int inherited = (int)strtol(arguments[count - 1], NULL, 10);
        receive_message(inherited, MSG_DONTWAIT);
        if (count == 2)
            return 0;
        drain(inherited);
    }
    closefrom(STDERR_FILENO + 1);
    prepare();
    open_peer(arguments[1]);
    const int first_own = first_free_descriptor();

    const unsigned long last = strtoul(arguments[3], NULL, 10);
    for (unsigned long seed = strtoul(arguments[2], NULL, 10); seed <= last; seed++) {
        play(seed);
        if (chance(10)) {
            char next[24];
            snprintf(next, sizeof next, "%lu", seed + 1);
            say("\nexec:");
            must(execl("/proc/self/exe", arguments[0], arguments[1], next, arguments[3],
                       bequeath_socket(), NULL),
                 "execute itself");
        }
        CALL(close_range(first_own, ~0U, 0));
        fflush(stdout);
    }
    say("\n");
    return 0;
}
