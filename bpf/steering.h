/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The maps through which libwirelat tells the XDP program what to take. */
#ifndef WIRELAT_BPF_STEERING_H
#define WIRELAT_BPF_STEERING_H

#include "packet.h"

#define WL_MAX_QUEUES 256
#define WL_MAX_CLAIMS 1024

/* Rises whenever a map changes shape or meaning. */
#define WL_STEERING_VERSION 1

/* A local address and UDP port whose datagrams go to AF_XDP. */
struct wl_claim_key {
	struct wl_address address;
	__u32 port;
};

struct wl_claim {
	__u32 vlan; /* as in struct wl_datagram */
	__u16 max_frame; /* AF_XDP would drop a longer frame */
	__u8 mac[ETH_ALEN];
};

/* For user space alone: it outlives a process that is killed. */
struct wl_steering_state {
	__u32 version;
	__u32 attached_by_library; /* so the next clean exit detaches it */
};

#endif
