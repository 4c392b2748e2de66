// SPDX-License-Identifier: GPL-2.0 OR MIT
// The fixed part of the probe, in bcc's dialect. probe.py defines PORT, NETNS and PRECISION_BITS,
// and appends the handlers of each point. Kernel pointers are numbers here: members.py turns each
// access through a cast into a READ().
#include <uapi/linux/ptrace.h>

// packet.h means the UAPI's header. The kernel's own, with all it includes, takes seconds to
// compile.
#define _LINUX_IF_ETHER_H
#include <uapi/linux/if_ether.h>

#include "bpf/packet.h"

#define AF_INET 2
#define AF_INET6 10
#define NESTING 8

#define READ(type, address) ((type)read_bytes(address, sizeof(type)))

enum measure { CALLS, INSIDE, SINCE_PREVIOUS };

struct place {
    u64 thread;
    u64 point;
};

// When each call under way began, or 0 for one that is not the flow's.
struct calls {
    u64 depth;
    u64 began[NESTING];
};

struct bucket {
    u32 point;
    u32 measure;
    u64 least;
};

struct header_bytes {
    u8 byte[WL_MAX_HEADERS];
};

// On the stack, the compiler would index it in ways that the verifier refuses.
BPF_PERCPU_ARRAY(copies, struct header_bytes, 1);

BPF_TABLE("lru_hash", u64, u8, our_threads, 16384);
BPF_TABLE("lru_hash", struct place, struct calls, under_way, 16384);
BPF_TABLE("lru_hash", struct place, u64, last_entered, 16384);
BPF_HASH(buckets, struct bucket, u64, 65536);

// Unconnected UDP sockets that last sent to the port. An inode number is not reused, as an address
// is.
BPF_TABLE("lru_hash", u64, u8, our_senders, 16384);

// The idle threads of all CPUs have the id 0.
static __always_inline u64 this_thread(void)
{
    return (u32)bpf_get_current_pid_tgid() ?: (1ULL << 32) + bpf_get_smp_processor_id();
}

// As a little-endian number, or 0 where nothing can be read.
static __always_inline u64 read_bytes(u64 address, u32 size)
{
    u64 value = 0;
    bpf_probe_read_kernel(&value, size, (void*)address);
    return value;
}

static __always_inline bool is_our_netns(u64 net)
{
    return NETNS == 0 || ((struct net*)net)->ns.inum == NETNS;
}

static __always_inline u64 sock_of(u64 socket)
{
    return ((struct socket*)socket)->sk;
}

static __always_inline u64 inode_of(u64 sk)
{
    return ((struct sock*)sk)->sk_socket->file->f_inode->i_ino;
}

static __always_inline bool is_our_sock(u64 sk)
{
    const u16 family = ((struct sock_common*)sk)->skc_family;
    if ((family != AF_INET && family != AF_INET6) ||
        !is_our_netns(((struct sock_common*)sk)->skc_net.net))
        return false;

    const u16 remote_port = ((struct sock_common*)sk)->skc_dport;
    if (((struct sock_common*)sk)->skc_num == PORT || remote_port == __cpu_to_be16(PORT))
        return true;
    u64 inode = remote_port == 0 ? inode_of(sk) : 0;
    return inode != 0 && our_senders.lookup(&inode) != NULL;
}

static __always_inline bool is_our_packet(u64 skb)
{
    // Until the stack has seen a received packet, it starts at `data`.
    const u16 network = ((struct sk_buff*)skb)->network_header;
    const u64 start =
        network != 0 ? ((struct sk_buff*)skb)->head + network : ((struct sk_buff*)skb)->data;
    const u64 sk = ((struct sk_buff*)skb)->sk;
    struct wl_headers headers = {};
    int first = 0;
    struct header_bytes* copy = copies.lookup(&first);
    if (copy == NULL)
        return false;

    bpf_probe_read_kernel(copy, sizeof(*copy), (void*)start);
    const enum wl_parse_result parsed = wl_parse_network(
        copy->byte, copy->byte + sizeof(*copy), 0, ((struct sk_buff*)skb)->protocol, &headers);

    // On its way out, a packet has its socket before it has its headers.
    if (parsed == WL_PARSE_OTHER || parsed == WL_PARSE_LAST_FRAGMENT)
        return is_our_sock(sk);
    return (headers.source_port == PORT || headers.destination_port == PORT) &&
           is_our_netns(sk != 0 ? ((struct sock_common*)sk)->skc_net.net
                                : ((struct sk_buff*)skb)->dev->nd_net.net);
}

static __always_inline bool is_our_thread(void)
{
    u64 thread = this_thread();
    return our_threads.lookup(&thread) != NULL;
}

static __always_inline void note_socket_call(u64 sk)
{
    u64 thread = this_thread();
    u8 yes = 1;
    if (!is_our_sock(sk)) {
        if (is_our_thread())
            our_threads.delete(&thread);
    } else if (!is_our_thread()) {
        our_threads.update(&thread, &yes);
    }
}

int note_receive(struct pt_regs* registers)
{
    note_socket_call(sock_of(PT_REGS_PARM1(registers)));
    return 0;
}

int note_send(struct pt_regs* registers)
{
    const u64 sk = sock_of(PT_REGS_PARM1(registers));
    const u64 message = PT_REGS_PARM2(registers);

    // The port lies at the same place in a sockaddr_in6.
    const u64 to = ((struct msghdr*)message)->msg_name;
    if (to != 0) {
        u64 inode = inode_of(sk);
        u8 yes = 1;
        if (((struct sockaddr_in*)to)->sin_port == __cpu_to_be16(PORT))
            our_senders.update(&inode, &yes);
        else
            our_senders.delete(&inode);
    }
    note_socket_call(sk);
    return 0;
}

static __always_inline void count(u32 point, enum measure measure, u64 time)
{
    const u32 bits = bpf_log2l(time | 1);
    const u32 shift = bits > PRECISION_BITS ? bits - PRECISION_BITS : 0;
    struct bucket bucket = {.point = point, .measure = measure, .least = time >> shift << shift};
    buckets.atomic_increment(bucket);
}

static __always_inline void wl_enter(u32 point, bool is_ours, bool awaits_return)
{
    struct place place = {.thread = this_thread(), .point = point};
    if (is_ours) {
        u64 now = bpf_ktime_get_ns();
        struct place previous = {.thread = place.thread, .point = point - 1};
        u64* entered = last_entered.lookup(&previous);
        if (entered != NULL && *entered != 0) {
            count(point, SINCE_PREVIOUS, now - *entered);
            *entered = 0;
        }
        last_entered.update(&place, &now);
        count(point, CALLS, 0);
    }
    if (!awaits_return)
        return;

    // A call for another flow may nest in one of ours, and its return must not end ours.
    struct calls* calls = under_way.lookup(&place);
    if (calls == NULL && is_ours) {
        struct calls none = {};
        under_way.update(&place, &none);
        calls = under_way.lookup(&place);
    }
    if (calls != NULL && (is_ours || calls->depth != 0))
        calls->began[calls->depth++ % NESTING] = is_ours ? bpf_ktime_get_ns() : 0;
}

static __always_inline void wl_leave(u32 point)
{
    struct place place = {.thread = this_thread(), .point = point};
    struct calls* calls = under_way.lookup(&place);
    if (calls == NULL || calls->depth == 0)
        return;

    // Deeper calls may have taken its slot, and then they have left it at 0.
    u64* began = &calls->began[--calls->depth % NESTING];
    if (*began != 0)
        count(point, INSIDE, bpf_ktime_get_ns() - *began);
    *began = 0;
}
