// SPDX-License-Identifier: MIT
// Socket options, from those that every server sets to those that only the kernel serves.
#include "calls.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>
#include <sys/time.h>

struct setting {
    int level;
    int option;
    int values[4];
};

static const struct setting common[] = {
    {SOL_SOCKET, SO_TIMESTAMP, {1, 1, 1, 0}},
    {SOL_SOCKET, SO_TIMESTAMPNS, {1, 1, 1, 0}},
    {SOL_SOCKET, SO_BROADCAST, {1, 1, 1, 0}},
    {SOL_SOCKET, SO_RCVBUF, {200000, 212992, 1 << 20, 1 << 22}},
    {SOL_SOCKET, SO_SNDBUF, {200000, 212992, 1 << 20, 1 << 22}},
    {SOL_IP, IP_PKTINFO, {1, 1, 1, 0}},
    {SOL_IP, IP_RECVTTL, {1, 1, 1, 0}},
    {SOL_IP, IP_RECVTOS, {1, 1, 1, 0}},
    {SOL_IP, IP_TTL, {1, 200, -1, 0}},
    {SOL_IP, IP_TOS, {0x10, 0xb8, 0x03, 0}},
    {SOL_IP, IP_MULTICAST_TTL, {1, 9, -1, 0}},
    {SOL_IP, IP_MULTICAST_LOOP, {0, 0, 0, 1}},
    {SOL_IP,
     IP_MTU_DISCOVER,
     {IP_PMTUDISC_DONT, IP_PMTUDISC_WANT, IP_PMTUDISC_DO, IP_PMTUDISC_OMIT}},
    {SOL_IPV6, IPV6_RECVPKTINFO, {1, 1, 1, 0}},
    {SOL_IPV6, IPV6_RECVHOPLIMIT, {1, 1, 1, 0}},
    {SOL_IPV6, IPV6_RECVTCLASS, {1, 1, 1, 0}},
    {SOL_IPV6, IPV6_UNICAST_HOPS, {1, 200, -1, 0}},
    {SOL_IPV6, IPV6_TCLASS, {0x10, 0xb8, 0x03, -1}},
    {SOL_IPV6, IPV6_MULTICAST_HOPS, {1, 9, -1, 0}},
    {SOL_IPV6, IPV6_MULTICAST_LOOP, {0, 0, 0, 1}},
};

static const struct setting rare[] = {
    {SOL_SOCKET, SO_PEEK_OFF, {0, 0, 3, -1}},
    {SOL_SOCKET, SO_NO_CHECK, {1, 1, 1, 0}},
    {SOL_SOCKET, SO_DONTROUTE, {1, 1, 1, 0}},
    {SOL_SOCKET, SO_PRIORITY, {1, 2, 6, 0}},
    {SOL_SOCKET, SO_MARK, {1, 2, 3, 0}},
    {SOL_SOCKET, SO_RCVLOWAT, {1, 50, 500, 0}},
    {SOL_SOCKET, SO_RXQ_OVFL, {1, 1, 1, 0}},
    {SOL_IP, IP_RECVERR, {1, 1, 1, 0}},
    {SOL_IP, IP_RECVORIGDSTADDR, {1, 1, 1, 0}},
    {SOL_IP, IP_MULTICAST_ALL, {0, 0, 0, 1}},
    {SOL_IP, IP_FREEBIND, {1, 1, 1, 0}},
    {SOL_IPV6, IPV6_RECVERR, {1, 1, 1, 0}},
    {SOL_IPV6, IPV6_RECVORIGDSTADDR, {1, 1, 1, 0}},
    {SOL_IPV6, IPV6_MULTICAST_ALL, {0, 0, 0, 1}},
    {SOL_IPV6, IPV6_DONTFRAG, {1, 1, 1, 0}},
    {SOL_IPV6, IPV6_MTU, {1280, 1280, 1400, 0}},
    {SOL_IPV6, IPV6_2292PKTINFO, {1, 1, 1, 0}},
    {SOL_UDP, UDP_SEGMENT, {500, 1000, 1200, 0}},
    {SOL_UDP, UDP_GRO, {1, 1, 1, 0}},
};

static void get(int fd, int level, int option)
{
    int value = 0;
    socklen_t size = sizeof value;
    CALL(getsockopt(fd, level, option, &value, &size));
    say(" value=%d", value);
}

static void set_one_of(const struct held* held, const struct setting* settings, size_t count)
{
    const struct setting* setting = &settings[below(count)];
    while (held->family == AF_INET && setting->level == SOL_IPV6)
        setting = &settings[below(count)];
    const int value = setting->values[below(COUNT(setting->values))];
    // A known difference: the kernel gives no interface for what came before the option was on.
    if (value != 0 &&
        (setting->level == SOL_IP ? setting->option == IP_PKTINFO
                                  : setting->option == IPV6_RECVPKTINFO) &&
        held->facts->is_in_use)
        drain(held->fd);
    say(" option=%d.%d:%d", setting->level, setting->option, value);
    CALL(setsockopt(held->fd, setting->level, setting->option, &value, sizeof value));
    get(held->fd, setting->level, setting->option);
}

void set_common_option(const struct held* held)
{
    set_one_of(held, common, COUNT(common));
}

void change_option(void)
{
    const struct held* held = any_socket();
    if (chance(20))
        get(held->fd, SOL_SOCKET, SO_ERROR);
    else
        set_common_option(held);
}

void change_blocking(void)
{
    const int fd = any_socket()->fd;
    const int on = chance(50);
    say(" on=%d", on);
    if (chance(25)) {
        const struct timeval patience = {.tv_usec = on ? 500 : 0};
        CALL(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience));
    } else if (chance(50)) {
        CALL(ioctl(fd, FIONBIO, &on));
    } else {
        CALL(fcntl(fd, F_SETFL, on ? O_NONBLOCK : 0));
    }
}

void change_membership(void)
{
    const struct held* held = any_socket();
    const bool ipv6 = speaks_ipv6(held);
    const int level = ipv6 ? SOL_IPV6 : SOL_IP;
    const bool join = chance(75);
    const struct place group = place_at(GROUP, ipv6, 0);
    say(" join=%d", join);
    say_data(&group.address, sizeof group.address);
    if (chance(30)) {
        const struct group_source_req request = {
            .gsr_interface = ifindex,
            .gsr_group = name_of(group, AF_INET).room,
            .gsr_source = name_of(place_at(THERE, ipv6, 0), AF_INET).room};
        const int option = join ? ONE_OF(MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP)
                                : ONE_OF(MCAST_LEAVE_GROUP, MCAST_BLOCK_SOURCE);
        prime(held);
        say(" option=%d", option);
        CALL(setsockopt(held->fd, level, option, &request, sizeof request));
    } else if (ipv6) {
        const struct ipv6_mreq request = {group.address, ONE_OF(0, ifindex)};
        CALL(setsockopt(held->fd, level, join ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP, &request,
                        sizeof request));
    } else {
        const struct ip_mreqn request = {.imr_multiaddr = {group.address.s6_addr32[3]},
                                         .imr_ifindex = ONE_OF(0, ifindex)};
        CALL(setsockopt(held->fd, level, join ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP, &request,
                        ONE_OF(sizeof request, sizeof(struct ip_mreq))));
    }
}

void set_rare_option(void)
{
    const struct held* held = any_socket();
    prime(held);
    if (chance(10)) {
        CALL(setsockopt(held->fd, SOL_SOCKET, SO_BINDTOIFINDEX, &ifindex, sizeof ifindex));
    } else if (chance(10)) {
        const struct in_addr source = {nth_place(HERE, false, below(2)).address.s6_addr32[3]};
        CALL(setsockopt(held->fd, SOL_IP, IP_MULTICAST_IF, &source, sizeof source));
    } else {
        set_one_of(held, rare, COUNT(rare));
    }
}

static void drop_long_datagrams(const struct held* held)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 50, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };
    const struct sock_fprog filter = {.len = COUNT(code), .filter = code};
    say(" filter");
    CALL(setsockopt(held->fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter));
    held->facts->choosy = true;
}

static void cork(const struct held* held)
{
    const struct name to = name_of(place_at(THERE, speaks_ipv6(held), PEER_PORT), held->family);
    const bool by_option = chance(50);
    int corked = 1;
    steer_ephemeral_port(held->fd);
    if (by_option)
        CALL(setsockopt(held->fd, SOL_UDP, UDP_CORK, &corked, sizeof corked));
    CALL(sendto(held->fd, "one", 3, by_option ? 0 : MSG_MORE, &to.any, to.size));
    CALL(sendto(held->fd, "two", 3, 0, &to.any, to.size));
    corked = 0;
    if (by_option)
        CALL(setsockopt(held->fd, SOL_UDP, UDP_CORK, &corked, sizeof corked));
}

void leave_fast_path(void)
{
    // The parent would not know of a child's filter.
    if (is_child)
        return;
    const struct held* held = any_socket();
    prime(held);
    switch (below(4)) {
    case 0:
        CALL(shutdown(held->fd, ONE_OF(SHUT_RD, SHUT_WR, SHUT_RDWR)));
        break;
    case 1:
        CALL(fcntl(held->fd, F_SETFL, O_ASYNC | O_NONBLOCK));
        break;
    case 2:
        drop_long_datagrams(held);
        break;
    default:
        cork(held);
    }
}
