/* SPDX-License-Identifier: GPL-2.0 */
/* The XDP program's side of doors.h. */
#ifndef WIRELAT_BPF_DOORWAY_H
#define WIRELAT_BPF_DOORWAY_H

#include "claim.h"
#include "door_maps.h"

/* A socket gets its cookie when someone first asks, as the keeper has for ours. */
#define NO_COOKIE_YET (~0ULL)

#define SHORTCUTS 512

/* A flow whose socket cannot change, so that its datagrams need no look-up. */
struct wl_shortcut {
	struct wl_address source;
	struct wl_address destination;
	__u16 source_port;
	__u16 destination_port;
	__u32 door;
	__u32 epoch;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SHORTCUTS);
	__type(key, __u32);
	__type(value, struct wl_shortcut);
} wl_shortcuts SEC(".maps");

/* One look-up in the kernel's table of UDP sockets. */
struct wl_question {
	struct wl_address remote;
	struct wl_address local;
	__u16 remote_port;
	__u16 local_port;
	__u32 cookie_offset; /* where a struct sock has it */
};

/*
 * The cookie of the socket that the kernel would choose, or 0. No helper gives
 * XDP a cookie, and nothing in struct bpf_sock tells two twin sockets apart.
 */
__noinline __u64 find_socket(struct xdp_md *ctx, const struct wl_question *ask)
{
	struct bpf_sock_tuple tuple;
	const __u8 *address;
	struct bpf_sock *sk;
	__u64 cookie;

	if (!ask)
		return 0;

	if (wl_address_is_ipv4(&ask->remote)) {
		tuple.ipv4.saddr = ask->remote.word[3];
		tuple.ipv4.daddr = ask->local.word[3];
		tuple.ipv4.sport = __cpu_to_be16(ask->remote_port);
		tuple.ipv4.dport = __cpu_to_be16(ask->local_port);
		sk = bpf_sk_lookup_udp(ctx, &tuple, sizeof(tuple.ipv4),
				       BPF_F_CURRENT_NETNS, 0);
	} else {
		for (int i = 0; i < 4; i++) {
			tuple.ipv6.saddr[i] = ask->remote.word[i];
			tuple.ipv6.daddr[i] = ask->local.word[i];
		}
		tuple.ipv6.sport = __cpu_to_be16(ask->remote_port);
		tuple.ipv6.dport = __cpu_to_be16(ask->local_port);
		sk = bpf_sk_lookup_udp(ctx, &tuple, sizeof(tuple.ipv6),
				       BPF_F_CURRENT_NETNS, 0);
	}
	if (!sk)
		return 0;

	/* The verifier allows no arithmetic on sk itself. */
	bpf_probe_read_kernel(&address, sizeof(address), &sk);
	bpf_probe_read_kernel(&cookie, sizeof(cookie),
			      address + ask->cookie_offset);
	bpf_sk_release(sk);
	return cookie ? cookie : NO_COOKIE_YET;
}

/*
 * Every socket on the port may want a copy of a group's datagram. The keeper has
 * ruled out older ones. A newer one comes first in the kernel's table, or else
 * is found among those bound to any address, in IPv4's table or in IPv6's.
 */
static __always_inline int
is_sole_listener(struct xdp_md *ctx, struct wl_question *ask, __u64 cookie)
{
	__u64 other;

	ask->local = (struct wl_address){};
	other = find_socket(ctx, ask);
	if (other && other != cookie)
		return 0;

	ask->remote = (struct wl_address){};
	other = find_socket(ctx, ask);
	return !other || other == cookie;
}

/*
 * The library shuts a door and then reads taken, to learn what is still on its
 * way. So this counts first, with a barrier, and looks at the door afterwards.
 */
static __always_inline int enter(struct wl_board *board, struct wl_door *door)
{
	__s32 over = __sync_fetch_and_add(&door->taken, 1) -
		     READ_SHARED(door->limit);
	__s32 all_over = __sync_fetch_and_add(&board->taken, 1) -
			 READ_SHARED(board->limit);

	if (over < 0 && all_over < 0 &&
	    (READ_SHARED(door->flags) & WL_DOOR_OPEN) &&
	    READ_SHARED(door->passed) + READ_SHARED(door->queued) ==
		    READ_SHARED(door->open_at))
		return 1;

	__sync_fetch_and_add(&door->taken, -1);
	__sync_fetch_and_add(&board->taken, -1);
	return 0;
}

/* The epoch in which the kernel last delivered such a datagram, or NULL. */
static __always_inline const __u32 *
when_delivered(const struct wl_headers *datagram, __u64 cookie)
{
	struct wl_conversation conversation = {
		.cookie = cookie,
		.source = datagram->source,
		.destination = datagram->destination,
	};

	return bpf_map_lookup_elem(&wl_delivered, &conversation);
}

/* A wildcard socket also matches what this host forwards, and groups that it has not joined. */
static __always_inline int may_be_delivered(const struct wl_door *door,
					    const struct wl_headers *datagram)
{
	if (wl_address_is_multicast(&datagram->destination))
		return door->groups != WL_GROUPS_NONE;
	return is_our_address(&datagram->destination);
}

static __always_inline struct wl_shortcut *
find_shortcut(const struct wl_headers *datagram)
{
	__u32 place = (__be32_to_cpu(datagram->source.word[3]) +
		       datagram->source_port * 2 + datagram->destination_port) %
		      SHORTCUTS;

	return bpf_map_lookup_elem(&wl_shortcuts, &place);
}

static __always_inline int leads_to_door(const struct wl_shortcut *shortcut,
					 const struct wl_board *board,
					 const struct wl_headers *datagram)
{
	return shortcut->source_port == datagram->source_port &&
	       shortcut->destination_port == datagram->destination_port &&
	       wl_address_equal(&shortcut->source, &datagram->source) &&
	       wl_address_equal(&shortcut->destination,
				&datagram->destination) &&
	       shortcut->epoch ==
		       epoch_of(board,
				&board->doors[shortcut->door % WL_MAX_DOORS]);
}

/* Tags the frame and returns 1 if it may go to AF_XDP, and otherwise shuts the door. */
static __always_inline int try_door(struct wl_board *board, __u32 number,
				    struct wl_tag *tag, int fits)
{
	struct wl_door *door = &board->doors[number % WL_MAX_DOORS];

	if (!fits || !enter(board, door)) {
		knock(board, &door->passed);
		return 0;
	}

	tag->door = number;
	tag->time = door->flags & WL_DOOR_TIMED ? bpf_ktime_get_ns() : 0;
	return 1;
}

/* As try_door(), for whichever socket the datagram is for. @fits is whether AF_XDP could carry it. */
static __always_inline int pass_door(struct xdp_md *ctx, struct wl_tag *tag,
				     const struct wl_headers *datagram,
				     int fits, __u32 cookie_offset)
{
	struct wl_shortcut *shortcut = find_shortcut(datagram);
	struct wl_board *board = find_board();
	const __u32 *delivered;
	struct wl_question ask;
	struct wl_door *door;
	__u32 number, epoch;
	__u64 cookie;

	if (!board || !shortcut)
		return 0;
	if (leads_to_door(shortcut, board, datagram))
		return try_door(board, shortcut->door, tag, fits);

	ask = (struct wl_question){
		.remote = datagram->source,
		.local = datagram->destination,
		.remote_port = datagram->source_port,
		.local_port = datagram->destination_port,
		.cookie_offset = cookie_offset,
	};
	cookie = find_socket(ctx, &ask);
	door = cookie ? find_door(board, cookie, &number) : NULL;
	if (!door)
		return 0;

	delivered = when_delivered(datagram, cookie);
	if (!delivered && !may_be_delivered(door, datagram))
		return 0;

	epoch = epoch_of(board, door);
	fits = fits && delivered && *delivered == epoch;
	if (fits && wl_address_is_multicast(&datagram->destination))
		fits = (door->flags & WL_DOOR_GROUPS) &&
		       door->groups == WL_GROUPS_ALONE &&
		       is_sole_listener(ctx, &ask, cookie);
	if (!try_door(board, number, tag, fits))
		return 0;

	if ((door->flags & WL_DOOR_EXCLUSIVE) &&
	    !wl_address_is_multicast(&datagram->destination)) {
		shortcut->source = datagram->source;
		shortcut->destination = datagram->destination;
		shortcut->source_port = datagram->source_port;
		shortcut->destination_port = datagram->destination_port;
		shortcut->door = number;
		shortcut->epoch = epoch;
	}
	return 1;
}

#endif
