/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the timing of a TCP connection keeps between its packets and its calls: a
 * queue each way, of the segments not yet read and the sends not yet sent. Their
 * entries lie in the tables of arrivals and departures, tagged with their number.
 * One side pushes and the other pops, so they need no lock.
 */
#ifndef WIRELAT_BPF_PROBES_CONNECTIONS_H
#define WIRELAT_BPF_PROBES_CONNECTIONS_H

#include "selection.h"
#include "slots.h"

#define ALIAS_BITS 12

/* The most entries of a queue that one probe looks at. */
#define LONGEST_WALK 4096

/* Bytes that lie further ahead or behind belong to an earlier connection. */
#define LARGEST_WINDOW (1 << 26)

struct connection {
	__u64 tag;
	__u32 pushed[DIRECTIONS];
	__u32 popped[DIRECTIONS];
	__u32 last_queued; /* the newest bytes to have left */
	__u32 queued_end;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SLOTS);
	__type(key, __u32);
	__type(value, struct connection);
} connections SEC(".maps");

/* A container's port, and what NAT makes of it at the NIC. */
struct alias {
	__u32 netns;
	__u16 inner;
	__u16 outer;
};

static struct alias aliases[1 << ALIAS_BITS];

static __always_inline struct alias *alias_of(const struct wl_flow *inner)
{
	return &aliases[slot_of((__u64)inner->netns << 16 | inner->local_port,
				ALIAS_BITS)];
}

static __always_inline void learn_alias(const struct wl_flow *inner,
					__u16 outer)
{
	struct alias *alias = alias_of(inner);

	if (alias->outer != outer || alias->netns != inner->netns)
		*alias = (struct alias){ inner->netns, inner->local_port,
					 outer };
}

static __always_inline __u16 port_at_nic(const struct wl_flow *socket)
{
	const struct alias *alias = alias_of(socket);

	return alias->netns == socket->netns &&
			       alias->inner == socket->local_port ?
		       alias->outer :
		       socket->local_port;
}

static __always_inline __u64 connection_tag(const struct wl_flow *flow,
					    __u16 local_port)
{
	return mix(GOLDEN_RATIO, (__u64)flow->remote.word[3] << 32 |
					 (__u32)flow->remote_port << 16 |
					 local_port);
}

static __always_inline __u64 queue_tag(const struct connection *connection,
				       __u32 number)
{
	return mix(connection->tag, 1ULL << 32 | number);
}

static __always_inline struct connection *find_connection(__u64 tag)
{
	__u32 slot = wl_find_slot(CONNECTIONS, tag);

	return bpf_map_lookup_elem(&connections, &slot);
}

static __always_inline struct connection *claim_connection(__u64 tag, __u64 now)
{
	__u32 slot = wl_claim_slot(CONNECTIONS, tag, now);
	struct connection *connection = bpf_map_lookup_elem(&connections,
							    &slot);

	if (connection && connection->tag != tag)
		*connection = (struct connection){ .tag = tag };
	return connection;
}

static __always_inline __u32 queue_length(const struct connection *connection,
					  enum direction way)
{
	return at_most(connection->pushed[way] - connection->popped[way],
		       LONGEST_WALK);
}

#endif
