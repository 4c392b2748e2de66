/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a packet in kernel memory into a struct wl_message. */
#ifndef WIRELAT_BPF_PROBE_DATAGRAMS_H
#define WIRELAT_BPF_PROBE_DATAGRAMS_H

#include "probe_events.bpf.h"

enum direction {
	OUTGOING,
	INCOMING
};

/* Where a packet's linear part lies. */
struct packet {
	const __u8 *start;
	__u32 length;
	__be16 protocol; /* of the header at start; 0 for Ethernet */
	bool coalesced;
};

static __always_inline __u32 at_most(__u64 value, const __u32 limit)
{
	/* The verifier must see the bound on the very register that is used. */
	barrier_var(value);
	if (value > limit)
		value = limit;
	barrier_var(value);
	return value;
}

static __always_inline enum wl_parse_result
parse_packet(const struct packet *packet, struct wl_datagram *datagram)
{
	__u8 headers[WL_MAX_HEADERS] = {};
	__u32 size = at_most(packet->length, sizeof(headers));

	if (bpf_probe_read_kernel(headers, size, packet->start))
		return WL_PARSE_OTHER;
	if (!packet->protocol)
		return wl_parse_frame(headers, headers + size, datagram);
	return wl_parse_network(headers, headers + size, 0, packet->protocol,
				datagram);
}

/* Counts a datagram that it cannot follow, if @count. */
static __always_inline bool read_message(const struct packet *packet,
					 enum direction direction, bool count,
					 struct wl_message *message)
{
	struct wl_datagram datagram = {};
	enum wl_parse_result parsed = parse_packet(packet, &datagram);
	struct wl_prefix prefix = {};
	enum wl_skip reason;
	__u32 size;

	if (parsed == WL_PARSE_OTHER ||
	    !wl_has_ports(&config.scope, datagram.source_port,
			  datagram.destination_port))
		return false;

	size = at_most(datagram.payload_length, sizeof(prefix));
	if (parsed == WL_PARSE_FRAGMENT) {
		reason = WL_SKIP_FRAGMENTED;
		goto err_skip;
	}
	if (packet->coalesced) {
		reason = WL_SKIP_COALESCED;
		goto err_skip;
	}
	if (datagram.payload_offset + size > packet->length ||
	    bpf_probe_read_kernel(&prefix, size,
				  packet->start + datagram.payload_offset)) {
		reason = WL_SKIP_UNREADABLE;
		goto err_skip;
	}

	if (direction == OUTGOING) {
		message->local = datagram.source;
		message->remote = datagram.destination;
		message->local_port = datagram.source_port;
		message->remote_port = datagram.destination_port;
	} else {
		message->local = datagram.destination;
		message->remote = datagram.source;
		message->local_port = datagram.destination_port;
		message->remote_port = datagram.source_port;
	}
	message->length = datagram.payload_length;
	message->ip_id = datagram.ip_id;
	message->digest = wl_digest(&prefix);
	return true;

err_skip:
	if (count)
		skip(reason);
	return false;
}

static __always_inline void locate_in_skb(const struct sk_buff *skb,
					  enum direction direction,
					  struct packet *packet)
{
	const __u8 *head = BPF_CORE_READ(skb, head);
	const struct skb_shared_info *shared = (const void *)head + skb->end;
	__u8 version = 0;

	packet->coalesced = BPF_CORE_READ(shared, gso_size);
	packet->protocol = skb->protocol;
	if (direction == INCOMING) {
		packet->start = BPF_CORE_READ(skb, data);
	} else {
		packet->start = head + skb->network_header;

		/* A tag inserted in software hides the type of that header. */
		if (packet->protocol == __cpu_to_be16(ETH_P_8021Q) ||
		    packet->protocol == __cpu_to_be16(ETH_P_8021AD)) {
			bpf_probe_read_kernel(&version, 1, packet->start);
			packet->protocol = version >> 4 == 6 ?
						   __cpu_to_be16(ETH_P_IPV6) :
						   __cpu_to_be16(ETH_P_IP);
		}
	}
	packet->length = packet->protocol ? head + skb->tail - packet->start :
					    0;
}

/* The frame that was last put in the socket's RX ring. */
static __always_inline void locate_in_umem(const struct xdp_sock *socket,
					   struct packet *packet)
{
	const struct xsk_queue *queue = BPF_CORE_READ(socket, rx);
	const struct xdp_rxtx_ring *ring = BPF_CORE_READ(queue, ring);
	__u32 slot = (BPF_CORE_READ(queue, cached_prod) - 1) &
		     BPF_CORE_READ(queue, ring_mask);
	const void *slots = (const void *)ring +
			    bpf_core_field_offset(struct xdp_rxtx_ring, desc);
	struct xdp_desc frame = {};

	bpf_probe_read_kernel(&frame, sizeof(frame),
			      slots + slot * sizeof(frame));
	packet->start = BPF_CORE_READ(socket, pool, addrs) +
			(frame.addr & XSK_UNALIGNED_BUF_ADDR_MASK) +
			(frame.addr >> XSK_UNALIGNED_BUF_OFFSET_SHIFT);
	packet->length = frame.len;
}

#endif
