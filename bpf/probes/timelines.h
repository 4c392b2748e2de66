/* SPDX-License-Identifier: GPL-2.0 */
/* What becomes of a message that was timed here: a count in a histogram, and a report if it is slow. */
#ifndef WIRELAT_BPF_PROBES_TIMELINES_H
#define WIRELAT_BPF_PROBES_TIMELINES_H

#include "cgroups.h"

#define TALLY_SHARDS 8

/* The probes fill one while user space empties the other. */
struct tallies {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WL_MAX_TALLIES);
	__type(key, struct wl_tally_key);
	__type(value, struct wl_tally);
} even_tallies SEC(".maps"), odd_tallies SEC(".maps");

/* For what finds those full: by turn, and by is_sent. */
struct wl_tally other_tallies[2][2];

static struct wl_tally empty_tally;

static __always_inline void read_owner(struct thread *thread,
				       struct wl_owner *owner)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct kernfs_node *folder = task->cgroups->dfl_cgrp->kn;
	const __u64 *name = (const __u64 *)task->group_leader->comm;
	__u64 named;

	owner->cgroup = folder->id;
	owner->process.word[0] = name[0];
	owner->process.word[1] = name[1];
	owner->pid = thread->pid;
	owner->netns = task->nsproxy->net_ns->ns.inum;

	/* Again at each turn, or short-lived cgroups would push its name out. */
	named = owner->cgroup ^ (__u64)control.tally_turn << 48;
	if (thread->named_cgroup != named) {
		thread->named_cgroup = named;
		keep_cgroup_name(owner->cgroup, folder);
	}
}

static __always_inline void count_untimed(void)
{
	if (config.timing.times_all)
		skip(WL_SKIP_UNTIMED);
}

static __always_inline __u64 time_in_stages(const struct wl_timeline *timeline)
{
	__u64 total = 0;

	for (int stage = 0; stage < WL_STAGES; stage++)
		total += timeline->stages[stage];
	return total;
}

__noinline int wl_count_time(struct wl_histogram *histogram, __u64 time)
{
	const volatile __u64 *bounds = config.timing.bucket_bounds;
	__u64 bucket = 0;

	if (!histogram)
		return 0;

	/* A binary search with no branch to mispredict. */
#pragma unroll
	for (__u64 step = WL_BUCKET_BOUNDS / 2; step; step /= 2) {
		__u64 difference = bounds[bucket + step - 1] - time;

		barrier_var(difference);
		difference >>= 63;
		barrier_var(difference);
		bucket += difference * step;
	}
	__sync_fetch_and_add(&histogram
				      ->counts[at_most(bucket, WL_BUCKETS - 1)],
			     1);
	__sync_fetch_and_add(&histogram->sum, time);
	return 0;
}

static __always_inline struct wl_tally *tally_in(void *tallies,
						 const struct wl_tally_key *key)
{
	struct wl_tally *tally = bpf_map_lookup_elem(tallies, key);

	if (tally)
		return tally;

	bpf_map_update_elem(tallies, key, &empty_tally, BPF_NOEXIST);
	return bpf_map_lookup_elem(tallies, key);
}

__noinline int wl_tally(const struct wl_timeline *timeline)
{
	struct wl_tally_key key = {};
	__u32 turn = control.tally_turn & 1;
	struct wl_tally *tally;

	if (!timeline)
		return 0;

	wl_name_tally(timeline, config.timing.tallies_in_detail, &key);
	key.shard = bpf_get_smp_processor_id() % TALLY_SHARDS;
	tally = turn ? tally_in(&odd_tallies, &key) :
		       tally_in(&even_tallies, &key);
	if (!tally)
		tally = &other_tallies[at_most(turn, 1)]
				      [at_most(key.is_sent, 1)];

	wl_count_time(&tally->total, time_in_stages(timeline));
	for (int stage = 0; stage < WL_STAGES; stage++)
		if (timeline->stages[stage])
			wl_count_time(&tally->stages[stage],
				      timeline->stages[stage]);
	return 0;
}

static __always_inline bool is_slow(const struct wl_timeline *timeline)
{
	return config.timing.slow &&
	       time_in_stages(timeline) + timeline->lost + timeline->stalled >
		       config.timing.slow;
}

/* @thread and @qdisc are NULL where they have nothing to tell. */
static __always_inline void report_if_slow(const struct wl_timeline *timeline,
					   const struct thread *thread,
					   const struct Qdisc *qdisc)
{
	struct wl_slow *slow;

	if (!is_slow(timeline))
		return;

	slow = bpf_ringbuf_reserve(&events, sizeof(*slow), 0);
	if (!slow) {
		skip(WL_SKIP_SLOW_UNREPORTED);
		return;
	}

	/* A read from NULL fails, and leaves zeroes. */
	slow->timeline = *timeline;
	bpf_probe_read_kernel(slow->stalls, sizeof(slow->stalls),
			      thread ? thread->stalls : NULL);
	bpf_probe_read_kernel(&slow->qdisc, sizeof(slow->qdisc),
			      qdisc ? BPF_CORE_READ(qdisc, ops)->id : NULL);
	bpf_probe_read_kernel(&slow->device, sizeof(slow->device),
			      qdisc ? BPF_CORE_READ(qdisc, dev_queue, dev)
					      ->name :
				      NULL);
	bpf_ringbuf_submit(slow, BPF_RB_NO_WAKEUP);
}

/* A thread holds the message that it last read until it turns to something else. */
static __always_inline void release_message(struct thread *thread)
{
	if (!config.timing.slow || !thread->holds_message)
		return;

	thread->holds_message = false;
	report_if_slow(&thread->message, thread, NULL);
}

#endif
