/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the XDP program, a socket filter and the preload library share, so that
 * one UDP socket can receive both from AF_XDP and from the kernel.
 *
 * Each socket has a door. While it is open, XDP sends the socket's datagrams to
 * AF_XDP. Any datagram that goes by the kernel shuts it, and only the library
 * opens it again, once the kernel's queue is empty. So what AF_XDP holds is
 * always older than what the kernel holds, and while the door is open the
 * library need not ask the kernel at all.
 *
 * The kernel stays the judge of who gets what. XDP asks it for the socket, and
 * takes only from a source that the filter has seen it deliver to that socket.
 */
#ifndef WIRELAT_BPF_DOORS_H
#define WIRELAT_BPF_DOORS_H

#include "packet.h"

#define WL_MAX_DOORS	     4096
#define WL_MAX_CONVERSATIONS 8192

#define WL_DOOR_OPEN 1
/* Put the time of arrival in the tag. */
#define WL_DOOR_TIMED 2
/* Take multicast too. */
#define WL_DOOR_GROUPS 4
/* No other socket can bind where this one is bound. */
#define WL_DOOR_EXCLUSIVE 8

enum wl_groups {
	WL_GROUPS_NONE, /* the socket has joined none */
	WL_GROUPS_SHARED,
	WL_GROUPS_ALONE, /* no other socket would get a copy */
};

/* All counts wrap. */
struct wl_door {
	/* Written by the library. */
	__u32 flags;
	__u32 open_at; /* the value of passed + queued that it has caught up with */
	__u32 limit; /* for taken */
	__u32 epoch; /* rises to forget this socket's conversations */

	/* Written when a packet goes by the kernel. */
	__u32 passed; /* XDP left it to the kernel */
	__u32 landed; /* it came from our NIC, and reached the socket */
	__u32 queued; /* it reached the socket, from anywhere */
	__u32 errors; /* XDP saw an ICMP error about the socket */

	__u32 groups; /* an enum wl_groups, written by the keeper */

	/* Apart, so that the line above is only read on the fast path. */
	__u32 taken __attribute__((aligned(WL_CACHE_LINE)));
};

struct wl_board {
	__u32 epoch; /* rises to forget all conversations, and all paths */
	__u32 knocks; /* rises after any door's passed, queued or errors */
	__u32 limit; /* for taken: the room in the RX rings */
	__u32 ifindex; /* of the interface as the kernel's sockets know it */

	__u32 taken __attribute__((aligned(WL_CACHE_LINE)));

	struct wl_door doors[WL_MAX_DOORS];
};

/* XDP writes this over the MAC addresses of a frame that it takes. */
struct wl_tag {
	__u32 door;
	__u64 time;
} __packed;

#endif
