/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the driver's poll to the socket. A packet is stamped where its driver
 * hands it over, which is before GRO merges it and before RPS moves it.
 */
#ifndef WIRELAT_BPF_PROBES_RECEIVE_H
#define WIRELAT_BPF_PROBES_RECEIVE_H

#include "nics.h"
#include "packets.h"
#include "sockets.h"

#define ARRIVAL_BITS 14

/* A traced skb on its way up, and the poll that last had it. */
struct arrival {
	__u64 skb;
	__u32 cpu;
	__u32 polls;
	__u32 key;
	__u32 netns;
	__u32 slot;
	__u16 port;
	bool is_sampled;
};

static struct arrival arrivals[1 << ARRIVAL_BITS];

static __always_inline struct arrival *arrival_of(const struct sk_buff *skb)
{
	return &arrivals[slot_of(as_number(skb), ARRIVAL_BITS)];
}

static long report_arrival(__u32 index, struct walk *walk)
{
	struct wl_event *event = &walk->event;
	struct wl_message *message = &event->message;
	bool is_sampled;

	if (!read_segment(&walk->packet, index, true, message))
		return 0;

	if (message->is_tcp) {
		is_sampled = select_segment(message, INCOMING);
		if (!is_sampled && !config.timing.times_all)
			return 0;
		event->time = bpf_ktime_get_ns();
	} else {
		event->time = bpf_ktime_get_ns();
		is_sampled = select_datagram(event, INCOMING, event->time) ||
			     is_library_port(message->flow.local_port);
		if (!is_sampled && !config.timing.times_all)
			return 0;
	}

	if (is_sampled) {
		event->kind = WL_EVENT_ARRIVAL;
		emit(event);
		walk->has_sampled = true;
	}
	walk->slot = wl_time_arrival(event);
	walk->has_traced = true;
	return 0;
}

/* With other drivers, leaves @event->since as it is where there was no interrupt. */
static __always_inline void find_interrupt(const struct cpu *cpu,
					   const struct net_device *dev,
					   struct wl_event *event)
{
	event->quality = WL_ABSENT;
	if (is_ours(dev)) {
		event->since = cpu->driver_irq;
		if (cpu->driver_irq)
			event->quality = WL_EXACT;
	} else if (cpu->irq && !is_virtual(dev)) {
		event->since = cpu->irq;
		event->quality = WL_BOUNDED;
	}
}

static __always_inline void note_batch(const struct packet *packet,
				       const struct wl_message *message,
				       __u32 count)
{
	__u16 *gro_size = &gro_sizes[message->flow.local_port];
	__u16 size = count > 1 ? packet->segment_size : 0;

	if (count && !message->is_tcp && *gro_size != size)
		*gro_size = size;
}

static __always_inline int receive_skb(const struct sk_buff *skb)
{
	struct cpu *cpu = this_cpu();
	struct arrival *arrival;
	struct walk walk = {};
	__u32 count;

	/* With skb_iif set, it is passing a second device of this host. */
	if (!cpu || skb->skb_iif || !is_nic(skb->dev, &walk.event.message.flow))
		return 0;

	walk.event.queue = skb->queue_mapping;
	find_interrupt(cpu, skb->dev, &walk.event);
	locate_in_skb(skb, INCOMING, &walk.packet);
	count = read_packet(&walk.packet, INCOMING, true, &walk.event.message);
	note_batch(&walk.packet, &walk.event.message, count);
	bpf_loop(count, report_arrival, &walk, 0);

	arrival = arrival_of(skb);
	if (walk.has_traced) {
		cpu->has_arrivals |= walk.has_sampled;
		arrival->skb = (__u64)skb;
		arrival->cpu = bpf_get_smp_processor_id();
		arrival->polls = cpu->polls;
		arrival->key = walk.event.message.key;
		arrival->netns = walk.event.message.flow.netns;
		arrival->slot = walk.slot;
		arrival->port = walk.event.message.flow.local_port;
		arrival->is_sampled = walk.has_sampled;
	} else if (arrival->skb == (__u64)skb) {
		arrival->skb = 0;
	}
	return 0;
}

/* A driver calls exactly one of these five for each frame. */
SEC("tp_btf/napi_gro_receive_entry")
int BPF_PROG(receive_gro, const struct sk_buff *skb)
{
	return receive_skb(skb);
}

SEC("tp_btf/napi_gro_frags_entry")
int BPF_PROG(receive_frags, const struct sk_buff *skb)
{
	return receive_skb(skb);
}

SEC("tp_btf/netif_receive_skb_entry")
int BPF_PROG(receive_one, const struct sk_buff *skb)
{
	return receive_skb(skb);
}

SEC("tp_btf/netif_receive_skb_list_entry")
int BPF_PROG(receive_listed, const struct sk_buff *skb)
{
	return receive_skb(skb);
}

SEC("tp_btf/netif_rx_entry")
int BPF_PROG(receive_queued, const struct sk_buff *skb)
{
	return receive_skb(skb);
}

/* GRO merges datagrams after their driver has handed them over. */
static __always_inline bool is_merged(const struct sk_buff *skb)
{
	struct wl_flow unused;

	return skb->data_len &&
	       PEEK(struct skb_shared_info, shared_info(skb), gso_type) &
		       SKB_GSO_UDP_L4 &&
	       is_nic(skb->dev, &unused);
}

/* After RPS or a container's veth, the packet is readable only when a later poll ends. */
SEC("tp_btf/netif_receive_skb")
int BPF_PROG(stack_receive, const struct sk_buff *skb)
{
	bool merged = is_merged(skb), moved = false, crossed = false;
	struct arrival *arrival = arrival_of(skb);
	struct cpu *cpu = this_cpu();
	struct wl_event event = {};
	struct packet packet = {};
	__u32 count;

	if (!cpu)
		return 0;

	if (arrival->skb == (__u64)skb) {
		event.message.flow.netns = skb->dev->nd_net.net->ns.inum;
		crossed = event.message.flow.netns != arrival->netns;
		moved = arrival->cpu != bpf_get_smp_processor_id() ||
			arrival->polls != cpu->polls;
	}
	if (!merged && !moved && !crossed)
		return 0;

	locate_in_skb(skb, INCOMING, &packet);
	count = read_packet(&packet, INCOMING, false, &event.message);
	if (merged)
		note_batch(&packet, &event.message, count);

	/* The traced skb may be gone, and its address another's. */
	if (!count || event.message.key != arrival->key)
		return 0;

	if (crossed)
		learn_alias(&event.message.flow, arrival->port);
	if (moved)
		time_move(arrival->slot, arrival->key);
	if (!moved || !arrival->is_sampled)
		return 0;

	cpu->has_arrivals = true;
	event.message.flow.netns = arrival->netns;
	event.message.flow.local_port = arrival->port;
	emit_now(WL_EVENT_MOVED, &event);
	return 0;
}

/* The wait for a lost segment is the network's, and no delay of this host's. */
SEC("tp_btf/tcp_probe")
int BPF_PROG(tcp_segment, struct sock *sk, const struct sk_buff *skb)
{
	const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);
	const struct tcp_skb_cb *segment;
	struct wl_event event = {};
	bool is_old;
	__u32 end;

	if (!tcp)
		return 0;

	segment = (const void *)skb->cb;
	event.message.key = BPF_CORE_READ(segment, seq);
	if ((__s32)(event.message.key - tcp->rcv_nxt) > 0)
		return 0;

	end = BPF_CORE_READ(segment, end_seq);
	is_old = (__s32)(end - tcp->rcv_nxt) <= 0;
	if (is_old ? end == event.message.key :
		     !tcp->out_of_order_queue.rb_node)
		return 0;
	if (!read_sock(sk, &event.message))
		return 0;

	if (config.records && !is_old)
		emit_now(WL_EVENT_HOLE_FILLED, &event);
	read_peer(sk, &event.message.flow);
	if (is_old)
		forget_duplicate(&event.message);
	else
		time_hole_filled(&event.message);
	return 0;
}

/*
 * This fires before the flush that shows the frame to its reader. It is raw
 * because older verifiers refuse to read a void pointer argument.
 */
SEC("raw_tp/xdp_redirect")
int BPF_PROG(xdp_receive, const struct net_device *dev, const void *program,
	     const void *target, int error, enum bpf_map_type map_type)
{
	struct cpu *cpu = this_cpu();
	struct wl_event event = {};
	struct packet packet = {};

	/* Generic XDP runs on an skb, which has been stamped. */
	if (!cpu || map_type != BPF_MAP_TYPE_XSKMAP || !traces_library() ||
	    !is_xdp_nic(dev, &event.message.flow) ||
	    PEEK(struct net_device, dev, xdp_prog))
		return 0;

	event.since = cpu->poll_began;
	find_interrupt(cpu, dev, &event);

	/* A later frame may have come in since the poll began. */
	cpu->poll_began = 0;
	locate_in_umem(target, &packet);
	if (!read_packet(&packet, INCOMING, false, &event.message) ||
	    event.message.is_tcp ||
	    !is_library_port(event.message.flow.local_port))
		return 0;

	cpu->has_arrivals = true;
	event.queue = PEEK(struct xdp_sock, target, queue_id) + 1;
	emit_now(WL_EVENT_ARRIVAL, &event);
	return 0;
}

/* Notes the interrupt that announced the frame which our driver is about to hand over. */
SEC("raw_tp/wirelat_rx_frame")
int BPF_PROG(driver_rx_frame, const struct net_device *dev, __u16 index,
	     __u32 seq)
{
	struct wl_event unused = {};
	struct driver_queue *queue = driver_queue(dev, index, &unused);
	struct cpu *cpu = this_cpu();

	if (!queue || !cpu)
		return 0;

	/* Forget a spent interrupt, or seq would wrap round to it again. */
	if ((__s32)(seq - queue->irq_seq) >= 0)
		queue->irq = 0;
	cpu->driver_irq = queue->irq;
	return 0;
}

#endif
