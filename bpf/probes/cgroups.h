/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the names of the cgroups that the probes speak of, and reads their CPU quotas. */
#ifndef WIRELAT_BPF_PROBES_CGROUPS_H
#define WIRELAT_BPF_PROBES_CGROUPS_H

#include "threads.h"

#define MAX_CGROUPS	 4096
#define MAX_CGROUP_DEPTH 8
#define NO_QUOTA	 (~0ULL)

/* With cgroup v1, the CPU controller numbers its groups apart from the others. */
#define CPU_HIERARCHY (1ULL << 63)

struct cgroup_name {
	char text[WL_CGROUP_NAME_BYTES];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_CGROUPS);
	__type(key, __u64);
	__type(value, struct cgroup_name);
} cgroup_names SEC(".maps");

static struct cgroup_name no_name;

static __always_inline void keep_cgroup_name(__u64 key,
					     const struct kernfs_node *folder)
{
	struct cgroup_name *name;

	if (bpf_map_lookup_elem(&cgroup_names, &key) ||
	    bpf_map_update_elem(&cgroup_names, &key, &no_name, BPF_NOEXIST))
		return;

	name = bpf_map_lookup_elem(&cgroup_names, &key);
	if (name)
		bpf_probe_read_kernel_str(name->text, sizeof(name->text),
					  BPF_CORE_READ(folder, name));
}

/*
 * Since Linux 6.18 a throttled thread runs on until it would leave the kernel,
 * and is then marked. Before that its whole run queue stops.
 */
static __always_inline bool throttles_threads(void)
{
	return bpf_core_field_exists(struct task_struct, throttled);
}

static __always_inline bool throttles_queues(void)
{
	return !throttles_threads() &&
	       bpf_core_field_exists(struct cfs_rq, throttled_clock_pelt_time);
}

/* For when a thread begins to wait on this CPU. */
static __always_inline void
watch_quota(struct thread *thread, const struct task_struct *task, __u32 cpu)
{
	const struct cfs_rq *queue = NULL;

	if (!throttles_queues())
		return;

	bpf_probe_read_kernel(&queue, sizeof(queue),
			      task->sched_task_group->cfs_rq +
				      at_most(cpu, 1 << 16));
	thread->throttled_before = BPF_CORE_READ(queue,
						 throttled_clock_pelt_time);
}

/* At most how much of its wait the thread has been throttled. */
static __always_inline __u64 time_throttled(const struct thread *thread,
					    const struct task_struct *task,
					    __u64 wait)
{
	if (throttles_queues())
		return task->se.cfs_rq->throttled_clock_pelt_time -
		       thread->throttled_before;
	return thread->is_throttled ? wait : 0;
}

/* Names the cgroup whose quota ran out, and returns when that was last refilled. */
static __always_inline __u64 find_quota(const struct task_struct *task,
					__u64 *cgroup)
{
	const struct kernfs_node *folder;
	const struct task_group *group;

	if (!bpf_core_field_exists(struct cfs_bandwidth, quota))
		return 0;

	group = BPF_CORE_READ(task, sched_task_group);
	for (int depth = 0; group && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(group, cfs_bandwidth.quota) != NO_QUOTA &&
		    BPF_CORE_READ(group, cfs_bandwidth.throttled_time))
			break;
		group = BPF_CORE_READ(group, parent);
	}
	if (!group)
		return 0;

	folder = BPF_CORE_READ(group, css.cgroup, kn);
	*cgroup = BPF_CORE_READ(folder, id) | CPU_HIERARCHY;
	keep_cgroup_name(*cgroup, folder);
	return BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
	       BPF_CORE_READ(group, cfs_bandwidth.period);
}

#endif
