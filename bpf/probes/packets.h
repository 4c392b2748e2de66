/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a packet in kernel memory into messages. */
#ifndef WIRELAT_BPF_PROBES_PACKETS_H
#define WIRELAT_BPF_PROBES_PACKETS_H

#include "selection.h"

#define FRAGMENT_BITS 10

/* Since Linux 6.12, tracing programs may use it. */
extern int bpf_dynptr_from_skb(struct __sk_buff *skb, __u64 flags,
			       struct bpf_dynptr *out) __ksym __weak;

struct packet {
	const struct sk_buff *skb; /* NULL for a bare frame */
	const __u8 *start;
	__u32 linear; /* bytes from start on */
	__u32 skb_offset; /* of start */
	__be16 protocol; /* of the header at start; 0 for Ethernet */
	__u16 segment_size; /* of the datagrams in a GSO or GRO batch */
	__u16 payload_offset;
	__u16 payload_length;
};

/* What a datagram's first fragment says of it, kept for its last. */
struct fragment {
	__u32 id;
	__u32 digest;
	__u16 source_port;
	__u16 destination_port;
	__u16 length;
};

static struct fragment fragments[1 << FRAGMENT_BITS];

static __always_inline void locate_in_skb(const struct sk_buff *skb,
					  enum direction direction,
					  struct packet *packet)
{
	__u8 version = 0;

	packet->skb = skb;
	packet->protocol = skb->protocol;
	if (direction == OUTGOING)
		packet->skb_offset =
			(__u8)(skb->network_header - (skb->data - skb->head));
	packet->start = skb->data + packet->skb_offset;
	packet->linear = skb->len - skb->data_len - packet->skb_offset;

	/* A tag inserted in software hides the type of the network header. */
	if (direction == OUTGOING &&
	    (packet->protocol == __cpu_to_be16(ETH_P_8021Q) ||
	     packet->protocol == __cpu_to_be16(ETH_P_8021AD))) {
		bpf_probe_read_kernel(&version, 1, packet->start);
		packet->protocol = version >> 4 == 6 ?
					   __cpu_to_be16(ETH_P_IPV6) :
					   __cpu_to_be16(ETH_P_IP);
	}
}

/* The frame that was last put in the socket's RX ring. */
static __always_inline void locate_in_umem(const struct xdp_sock *socket,
					   struct packet *packet)
{
	const struct xsk_buff_pool *pool = PEEK(struct xdp_sock, socket, pool);
	const struct xsk_queue *queue = PEEK(struct xdp_sock, socket, rx);
	__u32 slot = (PEEK(struct xsk_queue, queue, cached_prod) - 1) &
		     PEEK(struct xsk_queue, queue, ring_mask);
	const void *slots = (const void *)BPF_CORE_READ(queue, ring) +
			    bpf_core_field_offset(struct xdp_rxtx_ring, desc);
	struct xdp_desc frame = {};

	bpf_probe_read_kernel(&frame, sizeof(frame),
			      slots + slot * sizeof(frame));
	packet->start = BPF_CORE_READ(pool, addrs) +
			(frame.addr & XSK_UNALIGNED_BUF_ADDR_MASK) +
			(frame.addr >> XSK_UNALIGNED_BUF_OFFSET_SHIFT);
	packet->linear = frame.len;
}

static __always_inline bool read_bytes(const struct packet *packet,
				       __u32 offset, void *to, __u32 size)
{
	struct bpf_dynptr whole;

	if (offset + size <= packet->linear)
		return !bpf_probe_read_kernel(to, size, packet->start + offset);

	return config.has_kfuncs && packet->skb &&
	       !bpf_dynptr_from_skb((struct __sk_buff *)packet->skb, 0,
				    &whole) &&
	       !bpf_dynptr_read(to, size, &whole, packet->skb_offset + offset,
				0);
}

struct header_bytes {
	__u8 byte[WL_MAX_HEADERS];
};

/* A global function, so that the verifier walks the parser once and not once a caller. */
__noinline int wl_parse_copy(const struct header_bytes *copy, __u32 size,
			     __u32 protocol, struct wl_headers *headers)
{
	const __u8 *end;

	if (!copy || !headers)
		return WL_PARSE_OTHER;

	end = copy->byte + at_most(size, sizeof(*copy));
	if (!protocol)
		return wl_parse_frame(copy->byte, end, headers);
	return wl_parse_network(copy->byte, end, 0, protocol, headers);
}

/* Neither this nor the next is inlined: their copies would fill the stack of what follows. */
static __noinline enum wl_parse_result parse_packet(const struct packet *packet,
						    struct wl_headers *headers)
{
	struct header_bytes copy = {};
	__u32 size = packet->linear;

	/* Drivers that build an skb from pages leave even its headers there. */
	if (!size && packet->skb)
		size = packet->skb->len;
	size = at_most(size, sizeof(copy));

	if ((packet->skb && !packet->protocol) ||
	    !read_bytes(packet, 0, &copy, size))
		return WL_PARSE_OTHER;
	return wl_parse_copy(&copy, size, packet->protocol, headers);
}

static __noinline bool read_digest(const struct packet *packet, __u32 offset,
				   __u32 length, __u32 *digest)
{
	struct wl_prefix prefix = {};

	if (!read_bytes(packet, offset, &prefix,
			at_most(length, sizeof(prefix))))
		return false;

	*digest = wl_digest(&prefix);
	return true;
}

/* A datagram counts as passing when its last fragment does. */
static __always_inline bool follow_fragment(const struct packet *packet,
					    enum wl_parse_result parsed,
					    struct wl_headers *headers,
					    bool count, __u32 *digest)
{
	__u32 id = headers->fragment_id ^ headers->source.word[3];
	struct fragment *first = &fragments[slot_of(id, FRAGMENT_BITS)];

	if (parsed == WL_PARSE_FIRST_FRAGMENT) {
		if (!read_digest(packet, headers->payload_offset,
				 headers->payload_length, &first->digest))
			return false;

		first->id = id;
		first->source_port = headers->source_port;
		first->destination_port = headers->destination_port;
		first->length = headers->payload_length;
		return false;
	}

	if (first->id != id) {
		if (count)
			skip(WL_SKIP_FRAGMENTS_REORDERED);
		return false;
	}
	headers->source_port = first->source_port;
	headers->destination_port = first->destination_port;
	headers->payload_length = first->length;
	*digest = first->digest;
	return true;
}

static __always_inline const void *shared_info(const struct sk_buff *skb)
{
	return (const void *)skb->head + at_most(skb->end, 1 << 20);
}

static __always_inline __u16 segment_size(const struct sk_buff *skb)
{
	return PEEK(struct skb_shared_info, shared_info(skb), gso_size);
}

/*
 * Fills in the message, but for its namespace, and returns how many the packet
 * holds. Each that it cannot follow is counted, if @count.
 */
static __always_inline __u32 read_packet(struct packet *packet,
					 enum direction direction, bool count,
					 struct wl_message *message)
{
	struct wl_headers headers = {};
	enum wl_parse_result parsed = parse_packet(packet, &headers);
	struct wl_flow *flow = &message->flow;
	bool is_whole = parsed == WL_PARSE_UDP || parsed == WL_PARSE_TCP;

	if (parsed == WL_PARSE_OTHER ||
	    (!is_whole && !follow_fragment(packet, parsed, &headers, count,
					   &message->key)) ||
	    !wl_has_ports(&config.scope, headers.source_port,
			  headers.destination_port))
		return 0;

	flow->local = direction == OUTGOING ? headers.source :
					      headers.destination;
	flow->remote = direction == OUTGOING ? headers.destination :
					       headers.source;
	flow->local_port = direction == OUTGOING ? headers.source_port :
						   headers.destination_port;
	flow->remote_port = direction == OUTGOING ? headers.destination_port :
						    headers.source_port;
	message->length = headers.payload_length;
	if (parsed == WL_PARSE_TCP) {
		message->is_tcp = true;
		message->key = headers.seq;
		message->after = headers.ack;
		return message->length ? 1 : 0;
	}

	message->ip_id = headers.ip_id;
	if (!is_whole)
		return 1;

	packet->payload_offset = headers.payload_offset;
	packet->payload_length = headers.payload_length;
	packet->segment_size = packet->skb ? segment_size(packet->skb) : 0;
	if (!packet->segment_size || packet->segment_size > message->length)
		packet->segment_size = message->length;
	message->length = packet->segment_size;

	if (!read_digest(packet, packet->payload_offset, message->length,
			 &message->key)) {
		if (count)
			skip(WL_SKIP_UNREADABLE);
		return 0;
	}
	return message->length ? (packet->payload_length + message->length -
				  1) / message->length :
				 1;
}

/* Moves on to the datagram with this index in a GSO or GRO batch. */
static __always_inline bool read_segment(const struct packet *packet,
					 __u32 index, bool count,
					 struct wl_message *message)
{
	__u32 offset = index * packet->segment_size;
	__u32 left = packet->payload_length - offset;

	if (!index)
		return true;

	message->length = left < packet->segment_size ? left :
							packet->segment_size;
	message->ip_id += wl_address_is_ipv4(&message->flow.remote);
	if (read_digest(packet, packet->payload_offset + offset,
			message->length, &message->key))
		return true;

	if (count)
		skip(WL_SKIP_UNREADABLE);
	return false;
}

/* For bpf_loop() over a packet's messages. */
struct walk {
	struct packet packet;
	struct wl_event event;
	struct thread
		*sender; /* if the skb still has the socket that sent it */
	__u32 slot; /* of the last arrival that is timed */
	bool has_sampled;
	bool has_traced; /* sampled or timed */
};

#endif
