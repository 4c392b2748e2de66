/* SPDX-License-Identifier: GPL-2.0 */
/* What each thread and each CPU is doing: its call, its wait for a CPU, its interrupt. */
#ifndef WIRELAT_BPF_PROBES_THREADS_H
#define WIRELAT_BPF_PROBES_THREADS_H

#include "output.h"

#define MAX_PID_NAMESPACE_DEPTH 8
#define SLICES			8
#define LARGEST_POLL		256

struct thread {
	__u64 entered; /* the call in progress, or 0 */
	__u64 runnable; /* last woken or preempted */
	__u64 running; /* last given a CPU */
	__u64 wait_ended; /* the poll or epoll call in which it was last woken */
	__u64 irq; /* the interrupt that woke this kernel thread */
	int fd; /* -1 in an io_uring request */
	__u32 pid;
	__u8 call;
	bool woken_in_call;
	bool sent_datagram; /* so the call needs no look at its end */
	bool holds_message;
	bool is_throttled;
	__u8 stall_count;
	__u64 waiting_since; /* for the CPU that it is queued on, or 0 */
	__u64 throttled_before; /* that queue's total then */
	__u64 named_cgroup;
	struct wl_timeline message; /* the last that it read */
	struct wl_stall stalls[WL_STALLS];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

/* A task's turn on a CPU. */
struct slice {
	__u64 from;
	__u64 until;
	union wl_name task;
};

struct cpu {
	__u64 irq_entered; /* the hard handler in progress, or 0 */
	__u64 irq_pending; /* the first that asked for the coming softirq */
	__u64 irq; /* the one that asked for the poll in progress */
	__u64 driver_irq; /* the one that announced our driver's current frame */
	__u64 poll_began; /* until the softirq's first frame */
	__u64 passed_skb; /* the last that was queued and is not traced */
	__u64 posted_ring; /* whose doorbell is due, or 0 */
	__u32 batch_left; /* packets still to come before that doorbell */
	__u32 polls;
	bool has_arrivals;
	__u8 slice_count;
	__u16 in_poll_count;
	const struct Qdisc *qdisc; /* that the batch came from */
	const struct task_struct *task;
	__u64 switched; /* to that task */
	__u64 went_idle;
	__u64 left_idle;
	__u64 backlog_from; /* the latest run of full polls */
	__u64 backlog_until;
	__u64 backlog_napi; /* whose they are, while they go on */
	__u16 in_poll[LARGEST_POLL]; /* the slots of its timed arrivals */
	struct slice slices[SLICES];
	struct wl_timeline sending; /* the datagram that is being queued */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu);
} cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} scope_cgroup SEC(".maps");

static __always_inline struct cpu *this_cpu(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&cpus, &only);
}

static __always_inline struct thread *current_thread(void)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
				    0);
}

/* When its send call last stopped sleeping. Being preempted is no sleep. */
static __always_inline __u64 woken_in_send(const struct thread *thread)
{
	return thread->woken_in_call || thread->fd < 0 ? thread->runnable : 0;
}

/* As the recorder numbers it; 0 if it is outside the recorder's namespace. */
__noinline __u32 wl_current_pid(void)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	const struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	__u32 depth = BPF_CORE_READ(pid, level);
	const struct upid *number;

	for (__u32 level = 0; level < MAX_PID_NAMESPACE_DEPTH; level++) {
		/* Merged into one bound, the two tests defeat older verifiers. */
		barrier_var(depth);
		if (level > depth)
			break;

		number = (const void *)pid +
			 bpf_core_field_offset(struct pid, numbers) +
			 level * bpf_core_type_size(struct upid);
		if (BPF_CORE_READ(number, ns, ns.inum) == config.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

/*
 * The current thread's state, or NULL if the filters exclude it. A socket may be
 * in another network namespace than its thread, so that is no test.
 */
static __always_inline struct thread *thread_in_scope(void)
{
	struct thread *thread;

	if (config.scope.by_cgroup &&
	    bpf_current_task_under_cgroup(&scope_cgroup, 0) != 1)
		return NULL;

	thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(),
				      NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread)
		return NULL;

	if (!thread->pid)
		thread->pid = wl_current_pid();
	return !config.scope.pid || thread->pid == config.scope.pid ? thread :
								      NULL;
}

#endif
