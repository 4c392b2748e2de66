/* SPDX-License-Identifier: GPL-2.0 */
/* Follows threads on and off their CPUs. */
#ifndef WIRELAT_BPF_PROBES_SCHEDULER_H
#define WIRELAT_BPF_PROBES_SCHEDULER_H

#include "calls.h"
#include "stalls.h"
#include "timelines.h"

static __always_inline void begin_wait(struct thread *thread,
				       const struct task_struct *task,
				       __u32 cpu, __u64 now)
{
	if (!config.timing.slow)
		return;

	thread->waiting_since = now;
	thread->is_throttled = throttles_threads() && task->throttled;
	watch_quota(thread, task, cpu);
}

/* The call that it is in or on its way out of. A kernel thread has none. */
static __always_inline enum wl_call last_call(struct task_struct *task)
{
	return call_of(call_number((const void *)bpf_task_pt_regs(task)));
}

/* For a thread that has been waiting for a message since before we attached. */
static __always_inline struct thread *adopt(struct task_struct *task)
{
	enum wl_call call = task->flags & PF_KTHREAD ? WL_CALL_OTHER :
						       last_call(task);
	struct thread *thread;

	if (call != WL_CALL_WAIT && call < WL_CALL_READ)
		return NULL;

	thread = bpf_task_storage_get(&threads, task, NULL,
				      BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (thread)
		thread->call = call;
	return thread;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(thread_waking, struct task_struct *task)
{
	struct cpu *cpu = this_cpu();
	struct thread *thread;

	/* It may be a threaded NAPI, which no softirq ties to its interrupt. */
	if (cpu && cpu->irq_entered && task->flags & PF_KTHREAD) {
		thread = bpf_task_storage_get(&threads, task, NULL,
					      BPF_LOCAL_STORAGE_GET_F_CREATE);
		if (thread)
			thread->irq = cpu->irq_entered;
		return 0;
	}

	thread = bpf_task_storage_get(&threads, task, NULL, 0) ?: adopt(task);
	if (thread) {
		thread->runnable = bpf_ktime_get_ns();
		thread->woken_in_call = thread->call != WL_CALL_OTHER;
		begin_wait(thread, task, task->thread_info.cpu,
			   thread->runnable);
	}
	return 0;
}

/* The CPU that a thread waited for need not be the one that it gets. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(thread_migrating, struct task_struct *task, int destination)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	__u32 only = 0, source = task->thread_info.cpu;
	__u64 now = thread ? thread->waiting_since : 0;
	const struct cpu *cpu;

	if (!thread || !now)
		return 0;

	/* One that is being woken has yet to wait anywhere. */
	if (task->__state == TASK_RUNNING) {
		now = bpf_ktime_get_ns();
		cpu = bpf_map_lookup_percpu_elem(&cpus, &only, source);
		if (cpu && cpu->task)
			explain_wait(thread, task, cpu, source, now);
	}
	begin_wait(thread, task, destination, now);
	return 0;
}

/*
 * A server's wait delays its reply. So does anyone's on the way out of the
 * receive call, which has been reported but has not yet reached the program.
 */
static __always_inline bool wait_delays_message(const struct thread *thread,
						struct task_struct *task)
{
	return thread->message.serves || last_call(task) >= WL_CALL_READ;
}

static __always_inline void leave_cpu(struct task_struct *task,
				      bool is_runnable, __u64 now)
{
	struct thread *thread;

	if (!is_runnable && !config.timing.slow)
		return;

	thread = bpf_task_storage_get(&threads, task, NULL, 0);
	if (!thread)
		return;

	if (is_runnable) {
		if (!thread->woken_in_call)
			thread->runnable = now ?: bpf_ktime_get_ns();
		begin_wait(thread, task, bpf_get_smp_processor_id(), now);
	}
	if (thread->holds_message &&
	    !(is_runnable && wait_delays_message(thread, task)))
		release_message(thread);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(thread_switch, bool preempted, struct task_struct *from,
	     struct task_struct *to)
{
	struct thread *thread = bpf_task_storage_get(&threads, to, NULL, 0);
	__u64 now = thread || config.timing.slow ? bpf_ktime_get_ns() : 0;
	struct cpu *cpu = this_cpu();

	if (!cpu)
		return 0;

	cpu->irq = 0;
	if (thread) {
		thread->running = now;
		cpu->irq = thread->irq;
		thread->irq = 0;
	}

	if (config.timing.slow) {
		cpu->task = from;
		if (thread) {
			explain_wait(thread, to, cpu,
				     bpf_get_smp_processor_id(), now);
			if (thread->holds_message)
				thread->message.stalled +=
					now - wl_earlier(thread->runnable, now);
			thread->waiting_since = 0;
		}
		note_switch(cpu, from, to, now);
	}

	leave_cpu(from, preempted || from->__state == TASK_RUNNING, now);
	return 0;
}

#endif
