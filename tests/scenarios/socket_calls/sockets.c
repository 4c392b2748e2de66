// SPDX-License-Identifier: MIT
// The life of the sockets under test: opening, naming, duplicating and closing.
#include "calls.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct held sockets[MOST_SOCKETS];
unsigned socket_count;
int ifindex;

static struct facts facts[1024];
static unsigned opened;

void forget_sockets(void)
{
    socket_count = opened = 0;
}

struct held* any_socket(void)
{
    // Favouring one gives it the long runs of calls that reach the fast path.
    struct held* held = &sockets[chance(40) ? 0 : below(socket_count)];
    say(" fd=%d", held->fd);
    return held;
}

bool speaks_ipv6(const struct held* held)
{
    const struct place local = local_place(held->fd);
    if (!is_ipv6(local) || !is_at(ANY, local))
        return is_ipv6(local);
    return kernel_option(held->fd, SOL_IPV6, IPV6_V6ONLY) || chance(50);
}

static void bind_to(const struct held* held)
{
    unsigned port = chance(25) ? 0 : FIRST_OWN_PORT + (held->facts - facts);
    if (kernel_option(held->fd, SOL_SOCKET, SO_REUSEADDR) || chance(5))
        port = PEER_PORT + chance(20);
    if (kernel_option(held->fd, SOL_SOCKET, SO_REUSEPORT))
        port = BALANCED_PORT;
    enum where where = chance(60) ? ANY : HERE;
    if (chance(8))
        where = ONE_OF(GROUP, GROUP, LOOPBACK, THERE);
    const bool ipv6 = where == ANY && chance(90) ? held->family == AF_INET6 : speaks_ipv6(held);
    const struct name name = name_of(place_at(where, ipv6, port), held->family);
    say_name(&name, name.size);
    steer_ephemeral_port(held->fd);
    CALL(bind(held->fd, &name.any, name.size));
}

static void connect_to(const struct held* held)
{
    struct place place = place_at(THERE, speaks_ipv6(held), PEER_PORT + below(2));
    if (chance(25))
        place.port = REFUSING_PORT;
    else if (chance(15))
        place = random_destination(held);
    const struct name name = name_of(place, held->family);
    say_name(&name, name.size);
    steer_ephemeral_port(held->fd);
    CALL(connect(held->fd, &name.any, name.size));
}

static void turn_on(int fd, int level, int option)
{
    const int on = 1;
    say(" option=%d.%d", level, option);
    CALL(setsockopt(fd, level, option, &on, sizeof on));
}

void open_socket(void)
{
    if (socket_count == MOST_SOCKETS || opened == COUNT(facts))
        return;
    struct held* held = &sockets[socket_count++];
    held->family = chance(50) ? AF_INET : AF_INET6;
    held->facts = &facts[opened++];
    *held->facts = (struct facts){0};
    const int type = SOCK_DGRAM | ONE_OF(0, 0, SOCK_NONBLOCK) | ONE_OF(0, SOCK_CLOEXEC);
    say(" family=%d type=%#x", held->family, type);
    held->fd = must(CALL(socket(held->family, type, ONE_OF(0, IPPROTO_UDP))), "open a socket");

    if (held->family == AF_INET6 && chance(30))
        turn_on(held->fd, SOL_IPV6, IPV6_V6ONLY);
    if (chance(35))
        turn_on(held->fd, SOL_SOCKET, chance(80) ? SO_REUSEADDR : SO_REUSEPORT);
    for (unsigned i = below(8); i > 0; i--)
        set_common_option(held);
    if (chance(80))
        bind_to(held);
    if (chance(25))
        connect_to(held);
    held->facts->is_in_use = true;
}

void bind_socket(void)
{
    bind_to(any_socket());
}

void connect_socket(void)
{
    connect_to(any_socket());
}

void disconnect_socket(void)
{
    const struct held* held = any_socket();
    // The kernel leaves an IPv6 socket listening to its last peer's address alone.
    if (held->family == AF_INET6 && remote_place(held->fd).port != 0) {
        if (is_child)
            return;
        held->facts->choosy = true;
    }
    if (local_place(held->fd).port >= FIRST_EPHEMERAL_PORT)
        prime(held);
    const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    CALL(connect(held->fd, &nowhere, sizeof nowhere));
}

static bool is_free(int fd)
{
    for (unsigned i = 0; i < socket_count; i++)
        if (sockets[i].fd == fd)
            return false;
    return true;
}

void duplicate_socket(void)
{
    struct held copy = *any_socket();
    if (socket_count == MOST_SOCKETS || chance(20)) {
        struct held* replaced = any_socket();
        if (CALL(dup2(copy.fd, replaced->fd)) >= 0)
            *replaced = (struct held){replaced->fd, copy.family, copy.facts};
        return;
    }
    // The high numbers are where a library would keep descriptors of its own.
    const int number = ONE_OF(40, 100, 255, 512, 900, 1000, 1016) + (int)below(8);
    switch (is_free(number) ? below(5) : 0) {
    case 0:
        copy.fd = CALL(dup(copy.fd));
        break;
    case 1:
        copy.fd = CALL(dup2(copy.fd, number));
        break;
    case 2:
        copy.fd = CALL(dup3(copy.fd, number, O_CLOEXEC));
        break;
    default:
        copy.fd = CALL(fcntl(copy.fd, ONE_OF(F_DUPFD, F_DUPFD_CLOEXEC), 20 + below(50)));
    }
    if (copy.fd >= 0)
        sockets[socket_count++] = copy;
}

/// Whatever takes a closed socket's number must not be mistaken for it.
static void reuse_number(int fd)
{
    char byte = 0;
    CALL(recv(fd, &byte, 1, MSG_DONTWAIT));
    int pair[2];
    must(CALL(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair)), "open a socket pair");
    for (unsigned i = 0; i < COUNT(pair); i++) {
        CALL(write(pair[i], "x", 1));
        CALL(read(pair[1 - i], &byte, 1));
    }
    close(pair[0]);
    close(pair[1]);
}

void close_socket(void)
{
    struct held* held = any_socket();
    const struct held closed = *held;
    const struct place place = local_place(closed.fd);
    const unsigned way = below(6);
    // stdio takes the socket off the fast path, and a duplicate may live on.
    if (way == 1)
        prime(held);
    *held = sockets[--socket_count];
    switch (way) {
    case 0:
        CALL(close_range(closed.fd, closed.fd, 0));
        break;
    case 1:
        CALL(fclose(fdopen(closed.fd, "r")));
        break;
    case 2:
        CALL(dup2(STDIN_FILENO, closed.fd));
        CALL(send(closed.fd, "x", 1, 0));
        // fall through
    default:
        CALL(close(closed.fd));
    }
    if (chance(50))
        reuse_number(closed.fd);

    // The port is free at once, unless a duplicate or a twin holds it.
    if (place.port != 0 && chance(50)) {
        const int successor = must(socket(closed.family, SOCK_DGRAM, 0), "open a socket");
        const struct name name = name_of(place, closed.family);
        CALL(bind(successor, &name.any, name.size));
        close(successor);
    }
    if (socket_count == 0 || chance(60))
        open_socket();
}

void ask_names(void)
{
    const int fd = any_socket()->fd;
    for (int remote = 0; remote < 2; remote++) {
        struct name name;
        memset(&name, UNTOUCHED, sizeof name);
        name.size = sizeof name.room;
        if (remote)
            CALL(getpeername(fd, &name.any, &name.size));
        else
            CALL(getsockname(fd, &name.any, &name.size));
        say_name(&name, name.size);
    }
    CALL(fcntl(fd, F_GETFL));
    CALL(fcntl(fd, F_GETFD));
}
