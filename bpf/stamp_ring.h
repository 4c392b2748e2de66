/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The shared memory in which libwirelat stamps its calls, since AF_XDP rings
 * raise no kernel event.
 *
 * Each port has one, in a sealed memfd that recorders find under /proc. The
 * port writes only while head is below limit, and recorders raise limit as they
 * read. So with no recorder, or a dead one, the port soon stops reading the
 * clock. The first few events need no recorder, which gives one time to arrive.
 */
#ifndef WIRELAT_BPF_STAMP_RING_H
#define WIRELAT_BPF_STAMP_RING_H

#include "event.h"

#define WL_STAMP_RING_NAME	   "wirelat-stamps"
#define WL_STAMP_RING_VERSION	   2
#define WL_STAMP_RING_EVENTS	   65536
#define WL_STAMP_RING_FIRST_CREDIT 8192
/* The most that a port writes before it moves head. */
#define WL_STAMP_RING_BATCH 512

struct wl_stamp_ring {
	__u32 version;
	__u32 netns;
	__u32 ifindex;
	__u8 ports[WL_PORTS / 8]; /* a bit for each UDP port that it stamps */

	/* Written by the port. */
	__u64 head __attribute__((aligned(WL_CACHE_LINE)));
	__u64 skipped; /* events not written, for want of credit */

	/* Written by recorders. */
	__u64 limit __attribute__((aligned(WL_CACHE_LINE)));

	struct wl_event events[WL_STAMP_RING_EVENTS]
		__attribute__((aligned(WL_CACHE_LINE)));
};

#endif
