// SPDX-License-Identifier: MIT
// Every call that sends.
#include "calls.h"

#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

struct letter {
    struct name to;
    struct control control;
    struct iovec parts[4];
    size_t size;
    char data[LONGEST];
};

static struct letter letters[4];

struct place random_destination(const struct held* held)
{
    const bool ipv6 = chance(95) ? speaks_ipv6(held) : chance(50);
    const enum where where = ONE_OF(HERE, HERE, LOOPBACK, GROUP, GROUP, GROUP, BROADCAST, UNROUTED);
    const unsigned port = local_place(sockets[below(socket_count)].fd).port;
    // SO_REUSEPORT would choose by the sender's port, which differs from run to run.
    const bool to_socket = (where == HERE || where == LOOPBACK) && port && port != BALANCED_PORT;
    return place_at(where, ipv6, to_socket ? port : PEER_PORT);
}

static void add_random_control(struct control* control, bool ipv6)
{
    if (chance(50))
        add_source(control, place_at(ONE_OF(HERE, HERE, HERE, HERE, ANY, THERE), ipv6, 0),
                   ONE_OF(0, ifindex));
    if (chance(40))
        add_hops(control, ipv6, ONE_OF(1, 7, 99, 255, 255, 0, -1, 256));
    if (chance(40))
        add_class(control, chance(90) ? ipv6 : !ipv6, ONE_OF(0, 2, 0x28, 0xb9, 0xff, -1, 256));
}

static struct msghdr compose(struct letter* letter, const struct held* held, struct place to)
{
    letter->size = random_size(is_ipv6(to));
    // Only the peer has room for the longest.
    if (is_at(THERE, to) && chance(1))
        letter->size = ONE_OF(65507, 65508, 65527, 65528, 65536);
    if (!is_at(THERE, to))
        make_room(letter->size);
    fill_randomly(letter->data, letter->size);
    // A dual-stack socket takes IPv4 addresses in either form.
    letter->to = name_of(to, chance(90) ? held->family : AF_INET);
    letter->control = (struct control){0};
    say(" size=%zu", letter->size);
    say_name(&letter->to, letter->to.size);
    return (struct msghdr){.msg_name = &letter->to,
                           .msg_namelen = letter->to.size,
                           .msg_iov = letter->parts,
                           .msg_iovlen = scatter(letter->data, letter->size, letter->parts)};
}

static struct msghdr compose_message(struct letter* letter, const struct held* held,
                                     struct place to, bool named)
{
    struct msghdr message = compose(letter, held, to);
    if (!named)
        message.msg_name = NULL;
    if (chance(30)) {
        add_random_control(&letter->control, is_ipv6(to));
        message.msg_control = letter->control.bytes;
        message.msg_controllen = letter->control.size;
        say_control(&message, letter->control.size);
    }
    return message;
}

static void send_batch(const struct held* held, struct place to, bool named, int flags)
{
    struct mmsghdr batch[COUNT(letters)];
    // How much of a batch leaves before the first refusal returns is a matter of time.
    const unsigned count = below(to.port == REFUSING_PORT ? 2 : COUNT(batch) + 1);
    for (unsigned i = 0; i < count; i++) {
        const struct place next = named && chance(10) ? random_destination(held) : to;
        batch[i] = (struct mmsghdr){compose_message(&letters[i], held, next, named), UNTOUCHED};
    }
    CALL(sendmmsg(held->fd, batch, count, flags));
    for (unsigned i = 0; i < count; i++)
        say(" %u", batch[i].msg_len);
}

static void send_to(const struct held* held, struct place to, bool named)
{
    const int fd = held->fd;
    const int flags = chance(80) ? 0 : ONE_OF(MSG_DONTWAIT, MSG_NOSIGNAL, MSG_CONFIRM, MSG_EOR);
    struct letter* letter = &letters[0];
    say(" flags=%#x named=%d", flags, named);
    steer_ephemeral_port(fd);
    const unsigned form = below(named ? 4 : 8);
    if (form == 0) {
        send_batch(held, to, named, flags);
        return;
    }
    if (form == 1) {
        const struct msghdr message = compose_message(letter, held, to, named);
        CALL(sendmsg(fd, &message, flags));
        return;
    }
    const int parts = (int)compose(letter, held, to).msg_iovlen;
    if (form <= 3)
        CALL(sendto(fd, letter->data, letter->size, flags, named ? &letter->to.any : NULL,
                    named ? letter->to.size : 0));
    else if (form == 4)
        CALL(send(fd, letter->data, letter->size, flags));
    else if (form == 5)
        CALL(write(fd, letter->data, letter->size));
    else if (chance(80))
        CALL(writev(fd, letter->parts, parts));
    else
        CALL(pwritev2(fd, letter->parts, parts, -1, 0));
}

void send_some(void)
{
    const struct held* held = any_socket();
    const struct place remote = remote_place(held->fd);
    if (chance(remote.port ? 85 : 2))
        send_to(held, remote, false);
    else
        send_to(held, place_at(THERE, speaks_ipv6(held), PEER_PORT + ONE_OF(0, 0, 0, 1, 2)), true);
}

void send_astray(void)
{
    const struct held* held = any_socket();
    const struct place to = random_destination(held);
    for (unsigned count = 1 + below(3); count > 0; count--) {
        send_to(held, to, true);
        settle();
    }
}

void send_badly(void)
{
    static struct iovec too_many[IOV_MAX + 1];
    const struct held* held = any_socket();
    struct letter* letter = &letters[0];
    struct msghdr message = compose(letter, held, place_at(THERE, speaks_ipv6(held), PEER_PORT));
    int flags = 0;
    const unsigned fault = below(12);
    say(" fault=%u", fault);
    switch (fault) {
    case 0:
        message.msg_namelen = ONE_OF(0, 1, 2, 8, 15, 16, 23, 24, 128, 129, -1);
        say(" namelen=%d", (int)message.msg_namelen);
        break;
    case 1:
        letter->to.any.sa_family = ONE_OF(AF_UNSPEC, AF_UNIX);
        break;
    case 2:
        letter->to.in.sin_port = 0;
        break;
    case 3:
        letter->parts[0] = (struct iovec){NULL, below(2)};
        break;
    case 4:
        message.msg_iov = too_many;
        message.msg_iovlen = ONE_OF(0, IOV_MAX, IOV_MAX + 1);
        break;
    case 5:
        message.msg_iov = NULL;
        break;
    case 6:
        letter->parts[0].iov_len = SIZE_MAX;
        break;
    case 7:
        flags = ONE_OF(MSG_OOB, MSG_DONTROUTE, MSG_PROXY);
        say(" flags=%#x", flags);
        break;
    case 8:
        message.msg_controllen = sizeof(struct cmsghdr);
        break;
    default:
        add_control(&letter->control, ONE_OF(SOL_SOCKET, SOL_IP, SOL_IPV6, IPPROTO_TCP),
                    ONE_OF(IP_TTL, IP_PKTINFO, IPV6_TCLASS, 999), (int[4]){9}, ONE_OF(0, 1, 4, 8));
        message.msg_control = letter->control.bytes;
        message.msg_controllen = letter->control.size - (size_t)ONE_OF(0, 0, 4, 12);
        say_control(&message, letter->control.size);
    }
    make_room(letter->size);
    steer_ephemeral_port(held->fd);
    CALL(sendmsg(held->fd, &message, flags));
}
