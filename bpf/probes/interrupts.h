/* SPDX-License-Identifier: GPL-2.0 */
/* Ties each poll to the interrupt that asked for it, and tells when it ends. */
#ifndef WIRELAT_BPF_PROBES_INTERRUPTS_H
#define WIRELAT_BPF_PROBES_INTERRUPTS_H

#include "transmit.h"

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(irq_enter)
{
	struct cpu *cpu = this_cpu();

	if (cpu)
		cpu->irq_entered = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(irq_exit)
{
	struct cpu *cpu = this_cpu();

	if (cpu)
		cpu->irq_entered = 0;
	return 0;
}

SEC("tp_btf/softirq_raise")
int BPF_PROG(softirq_raised, unsigned int softirq)
{
	struct cpu *cpu = softirq == NET_RX_SOFTIRQ ? this_cpu() : NULL;

	if (!cpu)
		return 0;

	if (!cpu->irq_entered && traces_library())
		report_kick();
	if (!cpu->irq_pending)
		cpu->irq_pending = cpu->irq_entered;
	return 0;
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(softirq_enter, unsigned int softirq)
{
	struct cpu *cpu = softirq == NET_RX_SOFTIRQ ? this_cpu() : NULL;

	if (!cpu)
		return 0;

	cpu->irq = cpu->irq_pending;
	cpu->irq_pending = 0;

	/* AF_XDP is first seen only when its frame has been delivered. */
	cpu->poll_began = traces_library() ? bpf_ktime_get_ns() : 0;
	return 0;
}

SEC("tp_btf/softirq_exit")
int BPF_PROG(softirq_leave, unsigned int softirq)
{
	struct cpu *cpu = softirq == NET_RX_SOFTIRQ ? this_cpu() : NULL;

	if (cpu) {
		cpu->irq = 0;
		cpu->poll_began = 0;
	}
	return 0;
}

SEC("tp_btf/napi_poll")
int BPF_PROG(poll_end, const struct napi_struct *napi, int work, int budget)
{
	struct cpu *cpu = this_cpu();

	if (!cpu)
		return 0;

	/*
	 * The next poll may have no new interrupt, or one that we cannot see:
	 * a running softirq or NAPI thread takes it up with no tracepoint.
	 */
	if (work)
		cpu->irq = 0;
	cpu->poll_began = 0;
	cpu->polls++;

	note_backlog(cpu, as_number(napi), work && work >= budget);

	if (cpu->has_arrivals || cpu->in_poll_count) {
		struct wl_event event = { .kind = WL_EVENT_POLL_END,
					  .time = bpf_ktime_get_ns() };

		if (cpu->has_arrivals)
			emit(&event);
		cpu->has_arrivals = false;
		time_poll_end(cpu, event.time);
	}
	return 0;
}

SEC("raw_tp/wirelat_rx_irq")
int BPF_PROG(driver_rx_irq, const struct net_device *dev, __u16 index,
	     __u32 seq)
{
	__u64 now = bpf_ktime_get_ns();
	struct wl_event unused = {};
	struct driver_queue *queue = driver_queue(dev, index, &unused);

	if (queue) {
		queue->irq = now;
		queue->irq_seq = seq;
	}
	return 0;
}

#endif
