// SPDX-License-Identifier: MIT
// The other host. This process holds its sockets too, so nothing happens between two steps.
//
// It mostly makes system calls of its own. Through the C library, they would give the preload
// library chances to read its ring that a real peer does not give.
#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PORTS = REFUSING_PORT - PEER_PORT + 1,
    MOST_FRAMES = 32, ///< A socket's default buffer holds these even if each takes a page.
};

static int peers[2][PORTS];
static int marker;
static unsigned frames_waiting;

static void set(int fd, int level, int option, int value)
{
    must(setsockopt(fd, level, option, &value, sizeof value), "set an option of the peer");
}

static int open_at(struct place place)
{
    const struct name name = name_of(place, AF_INET);
    const int fd = must(socket(name.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open the peer");
    if (is_ipv6(place))
        set(fd, SOL_IPV6, IPV6_V6ONLY, 1);
    must(bind(fd, &name.any, name.size), "bind the peer");
    return fd;
}

static void connect_peer(int fd, struct place place)
{
    const struct name name = name_of(place, AF_INET);
    must(connect(fd, &name.any, name.size), "connect the peer");
}

static int open_port(bool ipv6, unsigned port)
{
    static const int reports[2][4] = {
        {IP_PKTINFO, IP_RECVTTL, IP_RECVTOS, IP_RECVERR},
        {IPV6_RECVPKTINFO, IPV6_RECVHOPLIMIT, IPV6_RECVTCLASS, IPV6_RECVERR},
    };
    const int level = ipv6 ? SOL_IPV6 : SOL_IP;
    const int fd = open_at(place_at(ANY, ipv6, port));
    for (unsigned i = 0; i < COUNT(reports[0]); i++)
        set(fd, level, reports[ipv6][i], 1);
    set(fd, level, ipv6 ? IPV6_MULTICAST_LOOP : IP_MULTICAST_LOOP, 0);
    set(fd, SOL_SOCKET, SO_BROADCAST, 1);
    set(fd, SOL_SOCKET, SO_RCVBUFFORCE, 1 << 22);
    set(fd, SOL_SOCKET, SO_NO_CHECK, !ipv6 && port == PEER_PORT + 1);
    for (unsigned i = 0; i < 2; i++) {
        const struct group_req join = {.gr_group =
                                           name_of(nth_place(GROUP, ipv6, i), AF_INET).room};
        must(setsockopt(fd, level, MCAST_JOIN_GROUP, &join, sizeof join), "join a group");
    }
    if (port == REFUSING_PORT) {
        struct place itself = nth_place(THERE, ipv6, 0);
        itself.port = port;
        connect_peer(fd, itself);
    }
    return fd;
}

void open_peer(const char* netns)
{
    // These stay open, so that the peer's descriptors have no gap among them.
    const int here = must(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "open this namespace");
    const int there = must(open(netns, O_RDONLY | O_CLOEXEC), "open the peer's namespace");
    must(setns(there, CLONE_NEWNET), "enter the peer's namespace");
    for (int ipv6 = 0; ipv6 < 2; ipv6++)
        for (unsigned i = 0; i < PORTS; i++)
            peers[ipv6][i] = open_port(ipv6, PEER_PORT + i);
    marker = open_at(place_at(LOOPBACK, false, 0));
    connect_peer(marker, local_place(marker));
    must(setns(here, CLONE_NEWNET), "return from the peer's namespace");
}

void settle(void)
{
    // veth delivers inside the send, unless the kernel puts that off. The marker queues behind it.
    char byte = 0;
    syscall(SYS_write, marker, &byte, 1);
    syscall(SYS_read, marker, &byte, 1);
}

static bool show_one(int fd, int flags)
{
    static char data[LONGEST];
    struct control control;
    struct name name;
    memset(&control, UNTOUCHED, sizeof control);
    memset(&name, UNTOUCHED, sizeof name);
    struct iovec part = {data, sizeof data};
    struct msghdr message = {&name, sizeof name.room, &part, 1, control.bytes, 192};
    const long size = syscall(SYS_recvmsg, fd, &message, flags | MSG_DONTWAIT);
    if (size < 0)
        return false;
    say("\n    peer %d got %ld", fd, size);
    say_data(data, size);
    say_name(&name, message.msg_namelen);
    say_control(&message, message.msg_controllen);
    return true;
}

void show_what_the_peer_got(void)
{
    struct pollfd all[2 * PORTS];
    for (unsigned i = 0; i < COUNT(all); i++)
        all[i] = (struct pollfd){.fd = peers[i / PORTS][i % PORTS], .events = POLLIN};
    struct timespec no_time = {0};
    syscall(SYS_ppoll, all, COUNT(all), &no_time, NULL, 0);
    for (unsigned i = 0; i < COUNT(all); i++)
        while (all[i].revents && (show_one(all[i].fd, MSG_ERRQUEUE) || show_one(all[i].fd, 0)))
            ;
}

void forget_frames(void)
{
    frames_waiting = 0;
}

void make_room(size_t size)
{
    const unsigned frames = 1 + size / 1200;
    if (frames_waiting + frames > MOST_FRAMES) {
        drain_all();
        frames_waiting = 0;
    }
    frames_waiting += frames;
}

struct datagram {
    int fd;
    struct name to;
    struct control control;
    size_t size;
    char data[5000];
};

static void compose(struct datagram* datagram, struct place from, struct place to, size_t size)
{
    const bool ipv6 = is_ipv6(to);
    datagram->fd = peers[ipv6][from.port - PEER_PORT];
    datagram->to = name_of(to, AF_INET);
    datagram->control = (struct control){0};
    datagram->size = size;
    fill_randomly(datagram->data, size);
    add_source(&datagram->control, from, 0);
    add_hops(&datagram->control, ipv6, 1 + (int)below(255));
    add_class(&datagram->control, ipv6, (int)below(256));
    say("\n    peer %d sends %zu", datagram->fd, size);
    say_data(datagram->data, size);
    say_name(&datagram->to, datagram->to.size);
}

static void transmit(struct datagram* datagram, bool through_library)
{
    struct iovec part = {datagram->data, datagram->size};
    const struct msghdr message = {&datagram->to,           datagram->to.size,     &part, 1,
                                   datagram->control.bytes, datagram->control.size};
    // An earlier refusal would fail this send.
    kernel_option(datagram->fd, SOL_SOCKET, SO_ERROR);
    must(through_library ? sendmsg(datagram->fd, &message, 0)
                         : syscall(SYS_sendmsg, datagram->fd, &message, 0),
         "send from the peer");
    settle();
}

static void send_between(struct place from, struct place to, size_t size)
{
    struct datagram datagram;
    compose(&datagram, from, to, size);
    transmit(&datagram, chance(3));
}

struct flow {
    struct place from;
    struct place to;
    bool sure; ///< No other socket can get its datagrams, and this one will.
};

static struct flow flow_to(const struct held* held)
{
    const bool ipv6 = speaks_ipv6(held);
    const struct place local = local_place(held->fd);
    const struct place remote = remote_place(held->fd);
    struct flow flow = {place_at(THERE, ipv6, PEER_PORT + below(2)),
                        place_at(HERE, ipv6, local.port ? local.port : PEER_PORT),
                        local.port >= FIRST_OWN_PORT && !held->facts->choosy};
    if (is_at(HERE, local) || is_at(GROUP, local))
        flow.to.address = local.address;
    if (!is_at(HERE, local) && !is_at(ANY, local))
        flow.sure = false;
    if (is_at(THERE, remote) && is_ipv6(remote) == ipv6 && remote.port >= PEER_PORT &&
        remote.port <= REFUSING_PORT)
        flow.from = remote;
    else if (remote.port != 0)
        flow.sure = false;
    return flow;
}

void arrive(void)
{
    const struct held* held = any_socket();
    for (unsigned count = ONE_OF(1, 1, 1, 2, 3, 6); count > 0; count--) {
        const struct flow flow = flow_to(held);
        const size_t size = random_size(is_ipv6(flow.to));
        make_room(size);
        send_between(flow.from, flow.to, size);
        held->facts->waiting += flow.sure;
    }
}

static void arrive_at(enum where where, bool ipv6, unsigned port)
{
    const size_t size = random_size(ipv6);
    make_room(size);
    send_between(place_at(THERE, ipv6, PEER_PORT + below(PORTS)),
                 place_at(where, ipv6, port ? port : PEER_PORT), size);
}

void arrive_astray(void)
{
    const unsigned port = local_place(any_socket()->fd).port;
    arrive_at(chance(80) ? HERE : BROADCAST, chance(50), chance(80) ? port : FIRST_OWN_PORT);
}

void arrive_in_group(void)
{
    const struct held* held = any_socket();
    const bool ipv6 = speaks_ipv6(held);
    for (unsigned count = 1 + below(3); count > 0; count--)
        arrive_at(GROUP, ipv6, local_place(held->fd).port);
}

// Datagrams that are handed back to the kernel come after those that waited there already, as the
// manual says. So each step that can hand some back starts from here, where those would be older.
void prime(const struct held* held)
{
    drain_all();
    const struct flow flow = flow_to(held);
    frames_waiting = 1 + below(4);
    for (unsigned i = 0; i < frames_waiting; i++) {
        send_between(flow.from, flow.to, below(100));
        held->facts->waiting += flow.sure;
    }
    if (chance(50))
        receive_message(held->fd, MSG_PEEK | MSG_DONTWAIT);
}

static void* transmit_soon(void* datagram)
{
    usleep(300);
    transmit(datagram, false);
    return NULL;
}

void wake_sleeper(void)
{
    const struct held* held = any_socket();
    const struct flow flow = flow_to(held);
    if (!flow.sure)
        return;
    drain(held->fd);
    struct datagram datagram;
    const size_t size = random_size(is_ipv6(flow.to));
    make_room(size);
    compose(&datagram, flow.from, flow.to, size);
    pthread_t thread;
    errno = pthread_create(&thread, NULL, transmit_soon, &datagram);
    must(-errno, "start a thread");
    sleep_until_readable(held);
    pthread_join(thread, NULL);
}
