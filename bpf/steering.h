/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The maps through which libwirelat tells the XDP program what to take. */
#ifndef WIRELAT_BPF_STEERING_H
#define WIRELAT_BPF_STEERING_H

#include "packet.h"

#define WL_MAX_QUEUES	 256
#define WL_MAX_ADDRESSES 256
#define WL_HOP_LIMIT	 64

/* Rises whenever a map changes shape or meaning. */
#define WL_STEERING_VERSION 2

/* Answer sockperf requests in the kernel. */
#define WL_CLAIM_REFLECT 1
/* Take every frame that is not addressed to the interface, and nothing else. */
#define WL_CLAIM_TRANSIT 2
/* The kernel's own datagrams arrive with the checksum left for a NIC to finish. */
#define WL_CLAIM_UNFINISHED_CHECKSUMS 4
/* Take what doors.h lets in, whatever its address and port. */
#define WL_CLAIM_DOORS 8

/*
 * The datagrams that go to AF_XDP. It is plain global data, because a hash
 * lookup would cost more than all the rest of the program.
 */
struct wl_claim {
	__u32 version;
	__u32 attached_by_library; /* so the next clean exit detaches it */
	__u32 vlan; /* as in struct wl_headers */
	__u32 cookie_offset; /* where a struct sock has its cookie */
	__u16 flags;
	__u16 first_port;
	__u16 port_count;
	__u16 max_frame; /* AF_XDP would drop a longer frame */
	__u8 mac[ETH_ALEN];
	__u16 address_count;
	struct wl_address addresses[WL_MAX_ADDRESSES];
	struct wl_address group; /* a multicast address, or zero */
	__u32 broadcast_count;
	struct wl_address broadcasts[WL_MAX_ADDRESSES];
};

#endif
