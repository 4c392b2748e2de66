/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the probes and libwirelat tell latency-breakdown. */
#ifndef WIRELAT_BPF_EVENT_H
#define WIRELAT_BPF_EVENT_H

#include "packet.h"

enum wl_event_kind {
	WL_EVENT_SEND, /* a TCP or AF_XDP send call */
	WL_EVENT_QUEUED, /* the stack gave a packet to a NIC's qdisc */
	WL_EVENT_POSTED, /* its driver has it */
	WL_EVENT_DOORBELL, /* the NIC was told of what was posted */
	WL_EVENT_KICK, /* a copy-mode AF_XDP send reached a virtual NIC */
	WL_EVENT_ARRIVAL, /* a driver handed a packet over */
	WL_EVENT_MOVED, /* another poll has taken that packet on */
	WL_EVENT_POLL_END, /* this CPU's arrivals are now readable */
	WL_EVENT_HOLE_FILLED, /* TCP got the segment that later ones waited for */
	WL_EVENT_RECEIVE, /* a receive call returned */
	WL_EVENT_HELLO, /* a process made an AF_XDP socket */
};

/* The numbers are stored in recordings. */
enum wl_quality {
	WL_EXACT = 0,
	WL_BOUNDED = 1,
	WL_ABSENT = 2,
};

/* The socket is a server's: it chose its UDP port, or came from accept(). */
#define WL_FLAG_SERVES 0x001
/* RECEIVE: nothing else was waiting. */
#define WL_FLAG_DRAINED 0x002
/* SEND, RECEIVE: through libwirelat, in copy mode, on our driver. */
#define WL_FLAG_AF_XDP	   0x004
#define WL_FLAG_COPY_MODE  0x008
#define WL_FLAG_OUR_DRIVER 0x010
/* DOORBELL: the driver refused the packet, which may be posted again. */
#define WL_FLAG_REFUSED 0x020
/* The flow's previous message went the same way. */
#define WL_FLAG_BURST 0x040
/* It may be the reply to the message that `after` names. */
#define WL_FLAG_FOLLOWS 0x080
/* SEND: the socket took only a part of what the call offered. */
#define WL_FLAG_CUT_SHORT 0x100

/* Two endpoints, as one host sees them. Ports are in host order. */
struct wl_flow {
	struct wl_address local;
	struct wl_address remote;
	__u16 local_port;
	__u16 remote_port;
	__u32 netns; /* inode number */
};

/* A datagram, or a run of a TCP stream's bytes. */
struct wl_message {
	struct wl_flow flow;
	__u32 key; /* UDP: the digest. TCP: the first byte's sequence number. */
	__u32 length;
	__u32 after; /* UDP: a digest. TCP: where the other stream stood. */
	__u16 ip_id; /* of a UDP datagram over IPv4 */
	__u16 is_tcp;
};

/*
 * Times are CLOCK_MONOTONIC nanoseconds, and 0 where there is none.
 *
 * kind     time           entered   since              until
 * SEND     call entered             last woken         call returned
 * QUEUED   now            UDP call
 * ARRIVAL  now                      interrupt or poll
 * RECEIVE  call returned  the call  last made runnable end of the wait for it
 *
 * Calls on sockets know only the ports and namespace of their flow.
 */
struct wl_event {
	__u64 time;
	__u64 since;
	__u64 until;
	__u64 running; /* RECEIVE: the thread last got a CPU */
	union {
		__u64 entered;
		__u64 socket; /* KICK, AF_XDP SEND: inode number */
		__u64 ring; /* POSTED, DOORBELL: the same for both */
		__u64 queue; /* ARRIVAL: the NIC's plus 1, or 0 if unknown */
	};
	struct wl_message message;
	__u32 pid;
	__u32 lost; /* events that this source has dropped so far */
	__u32 cpu;
	__u8 kind;
	__u8 quality;
	__u16 flags;
};

#define WL_DIGEST_WORDS	     8
#define WL_DIGEST_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* The start of a payload, padded with zeroes. */
struct wl_prefix {
	__le64 word[WL_DIGEST_WORDS];
};

/* Names a payload the same on every host. Recordings store it: never change it. */
static __always_inline __u32 wl_digest(const struct wl_prefix *prefix)
{
	__u64 hash =
		WL_DIGEST_MULTIPLIER; /* or zeroes would be in every sample */

	for (int i = 0; i < WL_DIGEST_WORDS; i++) {
		hash = (hash ^ __le64_to_cpu(prefix->word[i])) *
		       WL_DIGEST_MULTIPLIER;
		hash ^= hash >> 29;
	}
	return hash * WL_DIGEST_MULTIPLIER >> 32;
}

#endif
