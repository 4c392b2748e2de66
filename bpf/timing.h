/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the probes tell of the messages that they time themselves: histograms, and the slow ones. */
#ifndef WIRELAT_BPF_TIMING_H
#define WIRELAT_BPF_TIMING_H

#include "stages.h"

#define WL_NAME_BYTES	     16
#define WL_CGROUP_NAME_BYTES 128
#define WL_STALLS	     8
#define WL_BUCKETS	     82
#define WL_BUCKET_BOUNDS     128 /* a power of two, for the search */
#define WL_MAX_TALLIES	     2048

union wl_name {
	char text[WL_NAME_BYTES];
	__u64 word[2];
};

/* The process behind a call. */
struct wl_owner {
	__u64 cgroup; /* a key in the map of cgroups' names, or 0 */
	union wl_name process;
	__u32 pid;
	__u32 netns;
};

/* A message's time on this host. A send's ends at its driver's call. */
struct wl_timeline {
	struct wl_flow flow;
	struct wl_owner owner;
	__u64 call; /* the send was entered, or the receive returned */
	__u64 stages[WL_STAGES];
	__u64 lost; /* the wait for a lost TCP segment */
	__u64 stalled; /* after the receive, its thread had no CPU */
	__u64 in_backlog; /* before it was readable, the polls were full */
	__u32 cpu; /* of those polls */
	__u32 size;
	__u8 is_tcp;
	__u8 is_sent;
	__u8 serves;
};

enum wl_stall_kind {
	WL_STALL_NONE,
	WL_STALL_CPU_HELD,
	WL_STALL_THROTTLED,
	WL_STALL_SOFTIRQ,
	WL_STALL_IDLE,
};

/* A time in which a thread could have run and did not. */
struct wl_stall {
	__u64 from;
	__u64 until;
	union {
		union wl_name task; /* CPU_HELD */
		__u64 cgroup; /* THROTTLED */
	};
	__u32 cpu;
	__u32 kind;
};

/* It shares the ring with wl_event, and is told apart by its size. */
struct wl_slow {
	struct wl_timeline timeline;
	struct wl_stall
		stalls[WL_STALLS]; /* its thread's latest, in no order */
	union wl_name qdisc; /* empty unless one had it */
	union wl_name device;
};

struct wl_tally_key {
	struct wl_owner owner;
	struct wl_address server; /* of a client */
	__u16 port; /* the server's */
	__u8 is_tcp;
	__u8 is_sent;
	__u8 serves;
	__u8 shard; /* so that CPUs seldom share a tally */
	__u16 padding;
};

/* @key starts as zeroes. */
static __always_inline void wl_name_tally(const struct wl_timeline *timeline,
					  int in_detail,
					  struct wl_tally_key *key)
{
	key->owner = timeline->owner;
	key->port = timeline->serves ? timeline->flow.local_port :
				       timeline->flow.remote_port;
	key->is_tcp = timeline->is_tcp;
	key->is_sent = timeline->is_sent;
	key->serves = timeline->serves;
	if (!in_detail)
		key->owner.pid = 0;
	else if (!timeline->serves)
		key->server = timeline->flow.remote;
}

struct wl_histogram {
	__u64 sum;
	__u32 counts[WL_BUCKETS];
};

/* A stage that took no time is not counted in its histogram. */
struct wl_tally {
	struct wl_histogram total;
	struct wl_histogram stages[WL_STAGES];
};

/* Fixed at load time. */
struct wl_timing_config {
	__u64 slow; /* report what takes longer; 0 for nothing */
	__u64 bucket_bounds[WL_BUCKET_BOUNDS]; /* the most that each holds */
	__u8 times_all; /* and not only the sampled messages */
	__u8 tallies;
	__u8 tallies_in_detail; /* by pid and by server's address too */
};

#endif
