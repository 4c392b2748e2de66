/* SPDX-License-Identifier: GPL-2.0 */
/* Why a thread that could run did not, from what its CPU did meanwhile. */
#ifndef WIRELAT_BPF_PROBES_STALLS_H
#define WIRELAT_BPF_PROBES_STALLS_H

#include "cgroups.h"

/* Shorter ones explain too little of a slow message to be worth their cost. */
#define SHORTEST_STALL (config.timing.slow / 4)
#define SHORTEST_SLICE (config.timing.slow / 16)

static __always_inline __u64 overlap(__u64 from, __u64 until, __u64 other_from,
				     __u64 other_until)
{
	return wl_within(other_until, from, until) -
	       wl_within(other_from, from, until);
}

static __always_inline void note_switch(struct cpu *cpu,
					const struct task_struct *from,
					const struct task_struct *to, __u64 now)
{
	const __u64 *name = (const __u64 *)from->comm;
	struct slice *slice;

	if (!from->pid) {
		cpu->left_idle = now;
	} else if (now - cpu->switched >= SHORTEST_SLICE) {
		slice = &cpu->slices[at_most(cpu->slice_count++ % SLICES,
					     SLICES - 1)];
		slice->from = cpu->switched;
		slice->until = now;
		slice->task.word[0] = name[0];
		slice->task.word[1] = name[1];
	}
	if (!to->pid)
		cpu->went_idle = now;
	cpu->switched = now;
	cpu->task = to;
}

struct search {
	const struct cpu *cpu;
	struct wl_stall *stall;
	__u64 longest;
};

static long compare_slice(__u32 index, struct search *search)
{
	const struct slice *slice =
		&search->cpu->slices[at_most(index, SLICES - 1)];
	struct wl_stall *stall = search->stall;
	__u64 held = overlap(stall->from, stall->until, slice->from,
			     slice->until);

	if (held > search->longest) {
		search->longest = held;
		stall->task = slice->task;
	}
	return 0;
}

/* Names the task with the longest turn on the CPU during the stall. */
static __always_inline void find_holder(const struct cpu *cpu,
					struct wl_stall *stall)
{
	struct search search = { .cpu = cpu, .stall = stall };

	search.longest = stall->until - wl_later(stall->from, cpu->switched);
	bpf_probe_read_kernel(&stall->task, sizeof(stall->task),
			      cpu->task->comm);
	bpf_loop(SLICES, compare_slice, &search, 0);
}

__noinline int wl_add_stall(struct thread *thread, struct wl_stall *stall,
			    const struct cpu *cpu)
{
	__u64 length;

	if (!thread || !stall || !cpu ||
	    stall->until < stall->from + SHORTEST_STALL)
		return 0;

	/* A softirq runs on top of whichever task it finds, the idle one too. */
	length = stall->until - stall->from;
	if (stall->kind != WL_STALL_THROTTLED &&
	    overlap(stall->from, stall->until, cpu->backlog_from,
		    cpu->backlog_until) > length / 2)
		stall->kind = WL_STALL_SOFTIRQ;
	if (stall->kind == WL_STALL_CPU_HELD)
		find_holder(cpu, stall);

	thread->stalls[at_most(thread->stall_count++ % WL_STALLS,
			       WL_STALLS - 1)] = *stall;
	return 0;
}

/* For when the thread's wait on a CPU ends, before that CPU's state has changed. */
static __always_inline void explain_wait(struct thread *thread,
					 const struct task_struct *task,
					 const struct cpu *cpu,
					 __u32 cpu_number, __u64 now)
{
	struct wl_stall stall = { .cpu = cpu_number };
	const struct task_struct *running = cpu->task;
	__u64 from = thread->waiting_since;
	__u64 throttled, idle_until;

	if (!from || now < from + SHORTEST_STALL)
		return;

	throttled = time_throttled(thread, task, now - from);
	if (throttled) {
		stall.until = find_quota(task, &stall.cgroup);
		if (stall.until <= from || stall.until > now)
			stall.until = now;
		stall.from = stall.until -
			     wl_earlier(throttled, stall.until - from);
		stall.kind = WL_STALL_THROTTLED;
		wl_add_stall(thread, &stall, cpu);
		from = stall.until;
	}

	/* A CPU that went idle while the thread waited had a reason that we do not know. */
	idle_until = BPF_CORE_READ(running, pid) ? cpu->left_idle : now;
	if (idle_until > from) {
		stall.from = from;
		stall.until = idle_until;
		stall.kind = cpu->went_idle <= from ? WL_STALL_IDLE :
						      WL_STALL_NONE;
		wl_add_stall(thread, &stall, cpu);
		from = idle_until;
	}

	stall.from = from;
	stall.until = now;
	stall.kind = WL_STALL_CPU_HELD;
	wl_add_stall(thread, &stall, cpu);
}

/* While a device's polls are full, packets come faster than this CPU takes them. */
static __always_inline void note_backlog(struct cpu *cpu, __u64 napi,
					 bool is_full)
{
	if (!config.timing.slow || (!is_full && napi != cpu->backlog_napi))
		return;

	cpu->backlog_until = bpf_ktime_get_ns();
	if (napi != cpu->backlog_napi)
		cpu->backlog_from = cpu->backlog_until;
	cpu->backlog_napi = is_full ? napi : 0;
}

#endif
