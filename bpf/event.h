/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the probes and libwirelat tell latency-breakdown. */
#ifndef WIRELAT_BPF_EVENT_H
#define WIRELAT_BPF_EVENT_H

#include "packet.h"

enum wl_event_kind {
	WL_EVENT_SEND, /* a send call produced a datagram */
	WL_EVENT_POSTED, /* a driver has it */
	WL_EVENT_DOORBELL, /* the NIC was told of what was posted */
	WL_EVENT_ARRIVAL, /* the kernel picked a datagram up */
	WL_EVENT_RECEIVE, /* a receive call returned it */
	WL_EVENT_POLL_END, /* this CPU's arrivals are now readable */
	WL_EVENT_KICK, /* a copy-mode AF_XDP send reached a virtual NIC */
	WL_EVENT_HELLO, /* a process made an AF_XDP socket */
};

/* The numbers are stored in recordings. */
enum wl_quality {
	WL_EXACT = 0,
	WL_BOUNDED = 1,
	WL_ABSENT = 2,
};

/* The program chose its port, as servers do. */
#define WL_FLAG_CHOSE_PORT 0x01
/* RECEIVE: nothing else was waiting. */
#define WL_FLAG_DRAINED 0x02
/* SEND: through libwirelat, in copy mode, on our driver. */
#define WL_FLAG_AF_XDP	   0x04
#define WL_FLAG_COPY_MODE  0x08
#define WL_FLAG_OUR_DRIVER 0x10
/* DOORBELL: the driver refused the packet, which may be posted again. */
#define WL_FLAG_REFUSED 0x20

/* A datagram as one host sees it. Ports are in host order. */
struct wl_message {
	struct wl_address local;
	struct wl_address remote;
	__u16 local_port;
	__u16 remote_port;
	__u16 length;
	__u16 ip_id;
	__u32 digest;
	__u32 netns; /* inode number */
};

/*
 * Times are CLOCK_MONOTONIC nanoseconds.
 *
 * kind      time              since              until
 * SEND      call entered                         AF_XDP: kick returned
 * ARRIVAL   frame first seen  interrupt or poll
 * RECEIVE   call returned     last wait began    last wait ended
 *
 * A socket's RECEIVE knows only the local port, length and digest of its message.
 */
struct wl_event {
	__u64 time;
	__u64 since;
	__u64 until;
	union {
		__u64 entered; /* RECEIVE: 0 if before tracing began */
		__u64 socket; /* KICK, AF_XDP SEND: inode number */
		__u64 ring; /* POSTED, DOORBELL: the same for both */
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
#define WL_DIGEST_BYTES	     (WL_DIGEST_WORDS * sizeof(__u64))
#define WL_DIGEST_MULTIPLIER 0x9e3779b97f4a7c15ULL

/* The start of a payload, padded with zeroes. */
struct wl_prefix {
	__le64 word[WL_DIGEST_WORDS];
};

/* Names a payload the same on every host. Recordings store it: never change it. */
static __always_inline __u32 wl_digest(const struct wl_prefix *prefix)
{
	__u64 hash = 0;

	for (int i = 0; i < WL_DIGEST_WORDS; i++) {
		hash = (hash ^ __le64_to_cpu(prefix->word[i])) *
		       WL_DIGEST_MULTIPLIER;
		hash ^= hash >> 29;
	}
	return hash * WL_DIGEST_MULTIPLIER >> 32;
}

#endif
