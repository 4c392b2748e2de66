/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times a message from its arrival to its read, without the recorder. A TCP read
 * is one message, and is timed by the first of its bytes to have come.
 */
#ifndef WIRELAT_BPF_PROBES_TIMED_RECEIVES_H
#define WIRELAT_BPF_PROBES_TIMED_RECEIVES_H

#include "connections.h"
#include "stalls.h"
#include "timelines.h"

struct unread {
	struct wl_flow flow;
	__u64 interrupt;
	__u64 seen;
	__u64 poll_ended;
	__u64 lost;
	__u64 in_backlog;
	__u32 key;
	__u32 length;
	__u32 cpu;
	__u32 copies; /* of a datagram; once it has had two, neither is timed */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SLOTS);
	__type(key, __u32);
	__type(value, struct unread);
} unread SEC(".maps");

static __always_inline struct unread *unread_at(__u32 slot)
{
	return bpf_map_lookup_elem(&unread, &slot);
}

static __always_inline __u64 datagram_tag(__u32 digest, __u16 local_port)
{
	return mix(GOLDEN_RATIO, 1ULL << 63 | (__u64)local_port << 32 | digest);
}

static __always_inline void add_to_poll(__u32 slot, struct unread *packet)
{
	struct cpu *cpu = this_cpu();

	packet->poll_ended = 0;
	packet->cpu = bpf_get_smp_processor_id();
	if (cpu && cpu->in_poll_count < LARGEST_POLL)
		cpu->in_poll[at_most(cpu->in_poll_count++, LARGEST_POLL - 1)] =
			slot;
}

/* Returns the slot that it has. */
__noinline __u32 wl_time_arrival(const struct wl_event *event)
{
	struct connection *connection = NULL;
	const struct wl_message *message;
	struct unread *packet;
	__u32 slot;
	__u64 tag;

	if (!event)
		return NO_SLOT;

	message = &event->message;
	if (message->is_tcp) {
		connection =
			claim_connection(connection_tag(&message->flow,
							message->flow
								.local_port),
					 event->time);
		if (!connection)
			return NO_SLOT;
		tag = queue_tag(connection, connection->pushed[INCOMING]);
	} else {
		tag = datagram_tag(message->key, message->flow.local_port);
		packet = unread_at(wl_find_slot(ARRIVALS, tag));
		if (packet && packet->seen + HORIZON_NS > event->time) {
			packet->copies++;
			packet->interrupt = 0;
			packet->seen = event->time;
			return NO_SLOT;
		}
	}

	slot = wl_claim_slot(ARRIVALS, tag, event->time | WAITS);
	packet = unread_at(slot);
	if (!packet)
		return NO_SLOT;

	packet->flow = message->flow;
	packet->interrupt = event->since ?: event->time;
	packet->seen = event->time;
	packet->lost = 0;
	packet->in_backlog = 0;
	packet->key = message->key;
	packet->length = message->length;
	packet->copies = 1;
	add_to_poll(slot, packet);
	if (connection)
		__sync_fetch_and_add(&connection->pushed[INCOMING], 1);
	return slot;
}

static __always_inline void time_move(__u32 slot, __u32 key)
{
	struct unread *packet = unread_at(slot);

	if (packet && packet->key == key)
		add_to_poll(slot, packet);
}

struct ended_poll {
	const struct cpu *cpu;
	__u64 time;
};

static long mark_readable(__u32 index, struct ended_poll *poll)
{
	const struct cpu *cpu = poll->cpu;
	struct unread *packet =
		unread_at(cpu->in_poll[at_most(index, LARGEST_POLL - 1)]);

	if (!packet || packet->cpu != bpf_get_smp_processor_id())
		return 0;

	packet->poll_ended = poll->time;
	packet->in_backlog = overlap(packet->interrupt, poll->time,
				     cpu->backlog_from, cpu->backlog_until);
	return 0;
}

static __always_inline void time_poll_end(struct cpu *cpu, __u64 now)
{
	struct ended_poll poll = { cpu, now };

	bpf_loop(cpu->in_poll_count, mark_readable, &poll, 0);
	cpu->in_poll_count = 0;
}

static __always_inline struct connection *
connection_of_socket(const struct wl_flow *socket)
{
	__u16 port = port_at_nic(socket);
	struct connection *connection =
		find_connection(connection_tag(socket, port));

	if (connection || port == socket->local_port)
		return connection;
	return find_connection(connection_tag(socket, socket->local_port));
}

/* For a walk over a connection's unread segments. */
struct segment_walk {
	struct connection *connection;
	__u64 time;
	__u64 lost;
	__u32 first; /* the number of the entry to begin with */
	__u32 key;
	__u32 length;
	__u32 found;
};

/* From the newest back, so that the first copy of the missing bytes is the one that filled the hole. */
static long end_wait_for_hole(__u32 index, struct segment_walk *walk)
{
	struct unread *segment = unread_at(
		wl_find_slot(ARRIVALS,
			     queue_tag(walk->connection, walk->first - index)));

	if (!segment)
		return 0;

	if (walk->key - segment->key < segment->length) {
		if (!walk->found++)
			return 0;
	} else if (segment->key - walk->key > LARGEST_WINDOW) {
		return 0;
	}

	segment->lost += walk->time -
			 wl_earlier(segment->interrupt, walk->time);
	segment->interrupt = walk->time;
	segment->seen = walk->time;
	segment->poll_ended = 0;
	segment->in_backlog = 0;
	return 0;
}

static __always_inline void time_hole_filled(const struct wl_message *filler)
{
	struct segment_walk walk = { .key = filler->key };

	walk.connection = connection_of_socket(&filler->flow);
	if (!walk.connection)
		return;

	walk.time = bpf_ktime_get_ns();
	walk.first = walk.connection->pushed[INCOMING] - 1;
	bpf_loop(queue_length(walk.connection, INCOMING), end_wait_for_hole,
		 &walk, 0);
}

/* TCP has these bytes already, so their second coming says nothing of the first. */
static __always_inline void forget_duplicate(const struct wl_message *copy)
{
	struct connection *connection = connection_of_socket(&copy->flow);
	struct unread *newest;

	if (!connection)
		return;

	newest = unread_at(
		wl_find_slot(ARRIVALS,
			     queue_tag(connection,
				       connection->pushed[INCOMING] - 1)));
	if (newest && newest->key == copy->key)
		newest->length = 0;
}

/* A freed slot keeps its contents until it is claimed again. */
static long read_unread_segment(__u32 index, struct segment_walk *walk)
{
	struct connection *connection = walk->connection;
	__u32 number = walk->first + index;
	__u32 slot = wl_find_slot(ARRIVALS, queue_tag(connection, number));
	struct unread *segment = unread_at(slot), *oldest;
	__s64 from, until = 0;

	if (segment && segment->seen + HORIZON_NS > walk->time) {
		from = (__s32)(segment->key - walk->key);
		if (from >= walk->length && from < LARGEST_WINDOW)
			return 1;
		if (from < walk->length)
			until = from + segment->length;
	}

	if (segment && until > 0) {
		oldest = unread_at(walk->found);
		if (!oldest) {
			walk->found = slot;
		} else if (oldest->key - segment->key < segment->length &&
			   segment->interrupt > oldest->interrupt) {
			/* It was sent again, so this host dropped the first copy. */
			walk->lost += oldest->lost + segment->interrupt -
				      oldest->interrupt;
			walk->found = slot;
		}
	}

	if (until <= walk->length && connection->popped[INCOMING] == number) {
		connection->popped[INCOMING]++;
		if (segment)
			rank_slot(ARRIVALS, slot, 0);
	}
	return 0;
}

static __always_inline struct unread *take_segments(const struct wl_event *call,
						    __u64 *lost)
{
	struct segment_walk walk = { .time = call->time,
				     .key = call->message.key,
				     .length = call->message.length,
				     .found = NO_SLOT };

	walk.connection = connection_of_socket(&call->message.flow);
	if (!walk.connection)
		return NULL;

	walk.first = walk.connection->popped[INCOMING];
	bpf_loop(queue_length(walk.connection, INCOMING), read_unread_segment,
		 &walk, 0);
	*lost = walk.lost;
	return unread_at(walk.found);
}

static __always_inline struct unread *take_datagram(const struct wl_event *call)
{
	const struct wl_flow *socket = &call->message.flow;
	__u32 digest = call->message.key;
	__u32 slot = wl_find_slot(ARRIVALS,
				  datagram_tag(digest, port_at_nic(socket)));
	struct unread *datagram;

	if (slot == NO_SLOT)
		slot = wl_find_slot(ARRIVALS,
				    datagram_tag(digest, socket->local_port));
	datagram = unread_at(slot);
	if (datagram && (!--datagram->copies || call->flags & WL_FLAG_DRAINED))
		rank_slot(ARRIVALS, slot, 0);
	return datagram;
}

/* A function of its own, or the verifier would follow each of its branches to the caller's end. */
__noinline int wl_split(const struct unread *packet,
			const struct wl_event *call,
			struct wl_timeline *timeline)
{
	if (packet && call && timeline)
		wl_split_receive(packet->interrupt, packet->seen,
				 packet->poll_ended, call, timeline->stages);
	return 0;
}

/* Fills in what the packet tells. Returns false if there is none to go by. */
__noinline bool wl_take_arrival(const struct wl_event *call,
				struct wl_timeline *timeline)
{
	const struct unread *packet;

	if (!call || !timeline)
		return false;

	timeline->lost = 0;
	packet = call->message.is_tcp ? take_segments(call, &timeline->lost) :
					take_datagram(call);
	if (!packet || !packet->interrupt ||
	    call->time - packet->seen > HORIZON_NS)
		return false;

	timeline->flow = packet->flow;
	timeline->lost += packet->lost;
	timeline->in_backlog = packet->in_backlog;
	timeline->cpu = packet->cpu;
	wl_split(packet, call, timeline);

	/* Its slot may have been claimed while we read it. */
	return time_in_stages(timeline) <= HORIZON_NS &&
	       packet->seen <= call->time;
}

static __always_inline void time_receive(const struct wl_event *call,
					 struct thread *thread)
{
	struct wl_timeline *timeline = &thread->message;

	release_message(thread);
	if (!wl_take_arrival(call, timeline)) {
		count_untimed();
		return;
	}

	read_owner(thread, &timeline->owner);
	timeline->call = call->time;
	timeline->stalled = 0;
	timeline->size = call->message.length;
	timeline->is_tcp = call->message.is_tcp;
	timeline->serves = call->flags & WL_FLAG_SERVES;
	if (config.timing.tallies)
		wl_tally(timeline);
	thread->holds_message = config.timing.slow;
}

#endif
