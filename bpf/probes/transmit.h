/* SPDX-License-Identifier: GPL-2.0 */
/* From the stack, through the qdisc and the driver, to the doorbell. */
#ifndef WIRELAT_BPF_PROBES_TRANSMIT_H
#define WIRELAT_BPF_PROBES_TRANSMIT_H

#include "nics.h"
#include "packets.h"
#include "sockets.h"

#define HANDOVER_BITS 10

/* The call behind a datagram that leaves a container, for when it reaches the NIC. */
struct handover {
	struct wl_owner owner;
	__u64 entered;
	__u32 digest;
	__u16 flags;
};

static struct handover handovers[1 << HANDOVER_BITS];

/* The thread whose send call made this skb. One that waited for ARP has none. */
static __always_inline struct thread *sender_of(const struct sock *sk)
{
	struct thread *thread;

	if (!sk || sk->sk_protocol != WL_PROTO_UDP ||
	    !wl_has_socket(&config.scope, sk->__sk_common.skc_net.net->ns.inum))
		return NULL;

	thread = current_thread();
	if (!thread || !is_send(thread->call) ||
	    (thread->fd >= 0 && sock_of(file_of(thread->fd)) != sk))
		return NULL;

	thread->sent_datagram = true;
	return thread;
}

/* The thread that is in a send call on this TCP packet's socket, which the skb may have lost. */
static __always_inline struct thread *writer_of(const struct sk_buff *skb,
						struct wl_event *event)
{
	struct thread *thread = current_thread();
	const struct sock *sk, *owner;
	__u32 unsent;

	if (!thread || !is_send(thread->call))
		return NULL;

	/* A softirq on top of the call may be sending for another socket. */
	owner = PEEK(struct sk_buff, skb, sk);
	sk = thread->fd < 0 ? owner : sock_of(file_of(thread->fd));
	if ((owner && owner != sk) ||
	    PEEK(struct sock, sk, __sk_common.skc_dport) !=
		    __cpu_to_be16(event->message.flow.remote_port))
		return NULL;

	/* What lies before snd_nxt is a repeat, and no work of this call. */
	unsent = PEEK(struct tcp_sock, sk, snd_nxt);
	if (event->message.key - unsent >=
	    PEEK(struct tcp_sock, sk, write_seq) - unsent)
		return NULL;

	event->flags = role_flag(sk, true);
	return thread;
}

/* Returns whether its driver's call is to be reported too. */
static __always_inline bool report_queued_segment(const struct sk_buff *skb,
						  struct wl_event *event)
{
	bool is_sampled = select_segment(&event->message, OUTGOING);

	if (!is_sampled && !config.timing.times_all)
		return false;

	event->kind = WL_EVENT_QUEUED;
	event->time = bpf_ktime_get_ns();
	if (is_sampled)
		emit(event);
	wl_time_queued_segment(event, writer_of(skb, event));
	if (is_sampled || !has_no_queue(skb->dev))
		return true;

	wl_time_posted(event);
	return false;
}

static long report_queued(__u32 index, struct walk *walk)
{
	const struct sk_buff *skb = walk->packet.skb;
	struct wl_event *event = &walk->event;
	bool is_sampled, is_posted;
	struct cpu *cpu;

	if (!read_segment(&walk->packet, index, true, &event->message))
		return 0;

	is_sampled = select_datagram(event, OUTGOING,
				     event->entered ?: bpf_ktime_get_ns());
	if (!is_sampled && !config.timing.times_all)
		return 0;

	is_posted = !is_sampled && has_no_queue(skb->dev);
	walk->has_traced |= !is_posted;
	if (!event->entered) {
		if (!config.scope.pid && !config.scope.by_cgroup)
			skip(WL_SKIP_NO_SEND_CALL);
		return 0;
	}

	event->kind = WL_EVENT_QUEUED;
	event->time = bpf_ktime_get_ns();
	cpu = this_cpu();
	if (!cpu)
		return 0;

	if (walk->sender) {
		event->flags |= role_flag(PEEK(struct sk_buff, skb, sk), false);
		read_owner(walk->sender, &cpu->sending.owner);
	}
	if (is_sampled)
		emit(event);
	wl_time_queued_datagram(event, is_posted);
	return 0;
}

/* Returns false if the NIC is not yet reached. */
static __always_inline bool find_call(const struct sk_buff *skb,
				      struct thread *thread, struct cpu *cpu,
				      bool at_nic, struct wl_event *event)
{
	struct handover *handover =
		&handovers[slot_of(event->message.key, HANDOVER_BITS)];

	if (thread) {
		event->entered = thread->entered;
		event->pid = thread->pid;
	}
	if (thread && !at_nic) {
		read_owner(thread, &handover->owner);
		handover->entered = event->entered;
		handover->digest = event->message.key;
		handover->flags = role_flag(BPF_CORE_READ(skb, sk), false);
	} else if (!thread && handover->digest == event->message.key &&
		   bpf_ktime_get_ns() - handover->entered <= HORIZON_NS) {
		cpu->sending.owner = handover->owner;
		event->entered = handover->entered;
		event->pid = handover->owner.pid;
		event->flags = handover->flags;
		handover->entered = 0;
	}
	return at_nic;
}

SEC("tp_btf/net_dev_queue")
int BPF_PROG(device_queue, const struct sk_buff *skb)
{
	struct walk walk = {};
	struct wl_event *event = &walk.event;
	bool at_nic = is_nic(skb->dev, &event->message.flow);
	struct cpu *cpu = this_cpu();
	__u32 count;

	if (!cpu || (!at_nic && (config.scope.confines_sockets ||
				 skb->dev->lower_level > 1)))
		return 0;

	walk.sender = sender_of(skb->sk);
	if (!at_nic && !walk.sender)
		return 0;

	locate_in_skb(skb, OUTGOING, &walk.packet);
	count = read_packet(&walk.packet, OUTGOING, at_nic, &event->message);
	if (count && event->message.is_tcp)
		walk.has_traced = report_queued_segment(skb, event);
	else if (count && find_call(skb, walk.sender, cpu, at_nic, event))
		bpf_loop(count, report_queued, &walk, 0);

	/* It is usually the next to be sent, and need not be read again. */
	cpu->passed_skb = walk.has_traced ? 0 : (__u64)skb;
	return 0;
}

/*
 * The packets of one dequeue share a doorbell, in the last one's driver call. It
 * is raw because older verifiers take a typed argument never to be NULL.
 */
SEC("raw_tp/qdisc_dequeue")
int BPF_PROG(batch_dequeued, const struct Qdisc *qdisc, const void *queue,
	     int packets, const struct sk_buff *skb)
{
	struct cpu *cpu = this_cpu();

	if (cpu) {
		cpu->batch_left = skb ? packets : 0;
		cpu->qdisc = qdisc;
	}
	return 0;
}

static long report_posted(__u32 index, struct walk *walk)
{
	struct wl_event *event = &walk->event;
	struct wl_message *message = &event->message;
	bool is_sampled;

	if (!read_segment(&walk->packet, index, false, message))
		return 0;

	is_sampled = message->is_tcp ? traces_bytes(message, OUTGOING) :
				       was_selected(message->key, OUTGOING);
	if (!is_sampled && !config.timing.times_all)
		return 0;

	event->kind = WL_EVENT_POSTED;
	event->time = bpf_ktime_get_ns();
	if (is_sampled) {
		emit(event);
		walk->has_sampled = true;
	}
	wl_time_posted(event);
	return 0;
}

SEC("tp_btf/net_dev_start_xmit")
int BPF_PROG(xmit_enter, const struct sk_buff *skb,
	     const struct net_device *dev)
{
	struct cpu *cpu = this_cpu();
	struct walk walk = {};
	__u64 passed;

	if (!cpu)
		return 0;

	passed = cpu->passed_skb;
	cpu->passed_skb = 0;
	if (passed == (__u64)skb || !is_nic(dev, &walk.event.message.flow))
		return 0;

	locate_in_skb(skb, OUTGOING, &walk.packet);
	walk.event.ring = ring_of(BPF_CORE_READ(skb, dev), skb->queue_mapping);
	bpf_loop(read_packet(&walk.packet, OUTGOING, false,
			     &walk.event.message),
		 report_posted, &walk, 0);
	if (walk.has_sampled)
		cpu->posted_ring = walk.event.ring;
	return 0;
}

/* With no doorbell tracepoint, the driver's calls are what enclose it. */
SEC("tp_btf/net_dev_xmit")
int BPF_PROG(xmit_exit, const void *freed_skb, int result)
{
	struct cpu *cpu = this_cpu();

	if (!cpu)
		return 0;

	if (cpu->batch_left > 1 && result != NETDEV_TX_BUSY) {
		cpu->batch_left--;
		return 0;
	}
	cpu->batch_left = 0;

	if (cpu->posted_ring) {
		struct wl_event event = { .ring = cpu->posted_ring,
					  .quality = WL_BOUNDED };

		event.flags = result == NETDEV_TX_BUSY ? WL_FLAG_REFUSED : 0;
		cpu->posted_ring = 0;
		emit_now(WL_EVENT_DOORBELL, &event);
	}
	return 0;
}

/*
 * AF_XDP's copy mode passes none of the tracepoints above. But a virtual NIC
 * rings its peer by raising the softirq, inside the sender's call.
 */
static __always_inline void report_kick(void)
{
	struct thread *thread = current_thread();
	const struct xdp_sock *socket;
	const struct net_device *dev;
	struct wl_event event = {};
	const struct file *file;
	const struct sock *sk;

	if (!thread || !is_send(thread->call) || thread->sent_datagram)
		return;

	file = file_of(thread->fd);
	sk = sock_of(file);
	if (PEEK(struct sock, sk, __sk_common.skc_family) != AF_XDP)
		return;

	thread->sent_datagram = true;
	socket = (const void *)sk;
	dev = PEEK(struct xdp_sock, socket, dev);
	if (!is_xdp_nic(dev, &event.message.flow) || !is_virtual(dev))
		return;

	event.socket = BPF_CORE_READ(file, f_inode, i_ino);
	emit_now(WL_EVENT_KICK, &event);
}

/* Our driver. A module may have no BTF, so these are raw tracepoints. */

SEC("raw_tp/wirelat_tx_frame")
int BPF_PROG(driver_tx_frame, const struct net_device *dev, __u16 index,
	     __u32 seq, const __u8 *data, __u32 length)
{
	struct packet packet = { .start = data, .linear = length };
	struct wl_event event = {};
	struct driver_queue *queue = driver_queue(dev, index, &event);
	struct cpu *cpu = this_cpu();

	if (!queue || !cpu)
		return 0;

	/* The stack's frames were posted at net_dev_start_xmit. Their doorbell is now ours to tell. */
	if (cpu->posted_ring == event.ring) {
		cpu->posted_ring = 0;
		queue->has_posted = true;
		return 0;
	}

	if (!traces_library() ||
	    !read_packet(&packet, OUTGOING, false, &event.message) ||
	    event.message.is_tcp ||
	    !is_library_port(event.message.flow.local_port))
		return 0;

	queue->has_posted = true;
	emit_now(WL_EVENT_POSTED, &event);
	return 0;
}

SEC("raw_tp/wirelat_doorbell")
int BPF_PROG(driver_doorbell, const struct net_device *dev, __u16 index)
{
	struct wl_event event = { .quality = WL_EXACT };
	struct driver_queue *queue = driver_queue(dev, index, &event);

	if (queue && queue->has_posted) {
		queue->has_posted = false;
		emit_now(WL_EVENT_DOORBELL, &event);
	}
	return 0;
}

#endif
