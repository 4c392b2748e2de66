// SPDX-License-Identifier: MIT
// The testbed's addresses, and a socket's state as the kernel has it.
//
// The questions are system calls of their own, so that they do not prompt the library to look.
#include "calls.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_OF_A_KIND = 3 };

// test_run_differential.py sets these up.
static const char* const addresses[][2][MOST_OF_A_KIND] = {
    [ANY] = {{"::ffff:0.0.0.0"}, {"::"}},
    [HERE] = {{"::ffff:198.18.0.1", "::ffff:198.18.0.11"}, {"2001:2::1", "2001:2::11"}},
    [THERE] = {{"::ffff:198.18.0.2", "::ffff:198.18.0.12", "::ffff:198.19.0.2"},
               {"2001:2::2", "2001:2::12", "2001:2:0:1::2"}},
    [GROUP] = {{"::ffff:239.1.1.1", "::ffff:239.1.1.2"}, {"ff15::1", "ff15::2"}},
    [LOOPBACK] = {{"::ffff:127.0.0.1"}, {"::1"}},
    [BROADCAST] = {{"::ffff:198.18.0.255"}, {"ff15::3"}},
    [UNROUTED] = {{"::ffff:198.19.9.9"}, {"2001:2:0:9::9"}},
};

struct place nth_place(enum where where, bool ipv6, unsigned index)
{
    const char* const* kind = addresses[where][ipv6];
    struct place place = {0};
    inet_pton(AF_INET6, kind[index] ? kind[index] : kind[0], &place.address);
    return place;
}

struct place place_at(enum where where, bool ipv6, unsigned port)
{
    struct place place = nth_place(where, ipv6, chance(85) ? 0 : below(MOST_OF_A_KIND));
    place.port = port;
    return place;
}

bool is_ipv6(struct place place)
{
    return !IN6_IS_ADDR_V4MAPPED(&place.address);
}

bool is_at(enum where where, struct place place)
{
    for (unsigned i = 0; i < MOST_OF_A_KIND; i++) {
        const struct place known = nth_place(where, is_ipv6(place), i);
        if (IN6_ARE_ADDR_EQUAL(&known.address, &place.address))
            return true;
    }
    return false;
}

struct name name_of(struct place place, int family)
{
    struct name name;
    memset(&name, 0, sizeof name);
    if (family == AF_INET && !is_ipv6(place)) {
        name.in.sin_family = AF_INET;
        name.in.sin_addr.s_addr = place.address.s6_addr32[3];
        name.size = sizeof name.in;
    } else {
        name.in6.sin6_family = AF_INET6;
        name.in6.sin6_addr = place.address;
        name.size = sizeof name.in6;
    }
    name.in.sin_port = htons(place.port);
    return name;
}

static struct place ask_place(long call, int fd)
{
    struct name name = {.size = sizeof name.room};
    if (syscall(call, fd, &name, &name.size) < 0)
        return (struct place){0};
    struct place place = {.address = name.in6.sin6_addr, .port = ntohs(name.in.sin_port)};
    if (name.any.sa_family == AF_INET) {
        place.address = nth_place(ANY, false, 0).address;
        place.address.s6_addr32[3] = name.in.sin_addr.s_addr;
    }
    return place;
}

struct place local_place(int fd)
{
    return ask_place(SYS_getsockname, fd);
}

struct place remote_place(int fd)
{
    return ask_place(SYS_getpeername, fd);
}

int kernel_option(int fd, int level, int option)
{
    int value = 0;
    socklen_t size = sizeof value;
    syscall(SYS_getsockopt, fd, level, option, &value, &size);
    return value;
}

bool is_nonblocking(int fd)
{
    return syscall(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK;
}

bool times_out(int fd)
{
    struct timeval patience = {0};
    socklen_t size = sizeof patience;
    syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &patience, &size);
    return patience.tv_usec != 0;
}

static unsigned next_block;

void steer_ephemeral_port(int fd)
{
    if (local_place(fd).port != 0)
        return;
    char range[32];
    const int size =
        snprintf(range, sizeof range, "%u %u", next_block, next_block + EPHEMERAL_BLOCK - 1);
    next_block += EPHEMERAL_BLOCK;
    const int file =
        must(open("/proc/sys/net/ipv4/ip_local_port_range", O_WRONLY), "open a sysctl");
    must(write(file, range, size), "set the range of ephemeral ports");
    close(file);
}

void reset_ephemeral_ports(void)
{
    next_block = FIRST_EPHEMERAL_PORT;
}
