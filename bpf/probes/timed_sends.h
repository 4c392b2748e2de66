/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Times a message from its call to its driver's, without the recorder. A TCP
 * packet is one message, and is timed from the call that wrote its first byte.
 */
#ifndef WIRELAT_BPF_PROBES_TIMED_SENDS_H
#define WIRELAT_BPF_PROBES_TIMED_SENDS_H

#include "connections.h"
#include "timelines.h"

/* A packet in a qdisc, a TCP packet that may be sent again, or a TCP call's unsent bytes. */
struct departure {
	struct wl_timeline timeline;
	__u64 queued;
	__u64 posted;
	__u64 woken;
	__u64 returned;
	__u32 key;
	__u32 twins; /* identical datagrams in the qdisc; none of them is timed */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SLOTS);
	__type(key, __u32);
	__type(value, struct departure);
} departures SEC(".maps");

static __always_inline struct departure *departure_at(__u32 slot)
{
	return bpf_map_lookup_elem(&departures, &slot);
}

/* IPv4's id tells identical datagrams apart. */
static __always_inline __u64 packet_tag(const struct wl_message *packet,
					__u32 key)
{
	return mix(connection_tag(&packet->flow, packet->flow.local_port),
		   (__u64)packet->ip_id << 48 | (__u64)packet->is_tcp << 40 |
			   key);
}

/* @event is a QUEUED, with the call's flags. The owner is left as it is. */
static __always_inline void begin_timeline(struct wl_timeline *timeline,
					   const struct wl_event *event,
					   __u64 entered)
{
	const struct wl_message *packet = &event->message;

	timeline->flow = packet->flow;
	timeline->call = entered;
	timeline->stages[WL_SEND_STACK] = event->time - entered;
	timeline->stages[WL_SEND_BUFFER] = 0;
	timeline->stages[WL_SEND_QDISC] = 0;
	timeline->lost = 0;
	timeline->size = packet->length;
	timeline->is_tcp = packet->is_tcp;
	timeline->is_sent = true;
	timeline->serves = event->flags & WL_FLAG_SERVES;
}

static __always_inline struct departure *
begin_departure(const struct wl_event *event, __u64 entered)
{
	const struct wl_message *packet = &event->message;
	struct departure *departure = departure_at(
		wl_claim_slot(DEPARTURES, packet_tag(packet, packet->key),
			      event->time | WAITS));

	if (!departure)
		return NULL;

	begin_timeline(&departure->timeline, event, entered);
	departure->queued = event->time;
	departure->posted = 0;
	departure->key = packet->key;
	departure->twins = 0;
	return departure;
}

static __always_inline void end_timeline(const struct wl_timeline *timeline,
					 const struct Qdisc *qdisc)
{
	const struct thread *thread;

	if (config.timing.tallies)
		wl_tally(timeline);
	if (!is_slow(timeline))
		return;

	/* Its thread's waits are at hand only while that is still in the call. */
	thread = current_thread();
	if (thread && thread->entered != timeline->call)
		thread = NULL;
	report_if_slow(timeline, thread, qdisc);
}

/* Its owner is in this CPU's timeline. If it is as good as posted, it takes no slot. */
__noinline int wl_time_queued_datagram(const struct wl_event *event,
				       bool is_posted)
{
	struct cpu *cpu = this_cpu();
	struct departure *departure;

	if (!event || !cpu)
		return 0;

	if (is_posted) {
		begin_timeline(&cpu->sending, event, event->entered);
		end_timeline(&cpu->sending, NULL);
		return 0;
	}

	departure = departure_at(
		wl_find_slot(DEPARTURES,
			     packet_tag(&event->message, event->message.key)));
	if (departure && event->time - departure->queued <= HORIZON_NS) {
		departure->twins = departure->twins ? departure->twins + 1 : 2;
		return 0;
	}

	departure = begin_departure(event, event->entered);
	if (departure)
		departure->timeline.owner = cpu->sending.owner;
	return 0;
}

/* For a SEND whose call returned before all of its bytes had left. */
__noinline int wl_time_unsent(const struct wl_event *call,
			      struct thread *thread)
{
	struct connection *connection;
	struct departure *send;

	if (!call || !thread)
		return 0;

	connection =
		claim_connection(connection_tag(&call->message.flow,
						port_at_nic(
							&call->message.flow)),
				 call->until);
	if (!connection)
		return 0;

	send = departure_at(
		wl_claim_slot(DEPARTURES,
			      queue_tag(connection,
					connection->pushed[OUTGOING]),
			      call->until | WAITS));
	if (!send)
		return 0;

	read_owner(thread, &send->timeline.owner);
	send->timeline.call = call->time;
	send->timeline.size = call->message.length;
	send->timeline.serves = call->flags & WL_FLAG_SERVES;
	send->woken = call->since;
	send->returned = call->until;
	send->key = call->message.key;
	__sync_fetch_and_add(&connection->pushed[OUTGOING], 1);
	return 0;
}

struct send_walk {
	struct connection *connection;
	__u32 key;
	__u32 length;
	__u32 found;
};

static long pass_unsent(__u32 index, struct send_walk *walk)
{
	struct connection *connection = walk->connection;
	__u32 slot = wl_find_slot(DEPARTURES,
				  queue_tag(connection,
					    connection->popped[OUTGOING]));
	const struct departure *send = departure_at(slot);
	__s64 from;

	if (send) {
		from = (__s32)(send->key - walk->key);
		if (from <= 0 && from + send->timeline.size > 0)
			walk->found = slot;
		if (from + send->timeline.size > walk->length &&
		    from < LARGEST_WINDOW)
			return 1;

		/* Kept, so that the packet's own entry does not take its place. */
		rank_slot(DEPARTURES, slot, send->returned);
	}
	connection->popped[OUTGOING]++;
	return 0;
}

/* Returns true if these bytes have left before. */
static __always_inline bool time_repeat(const struct wl_event *event,
					const struct connection *connection,
					bool is_in_call)
{
	const struct wl_message *packet = &event->message;
	struct departure *first;
	__u32 key = packet->key;

	if (connection->queued_end - key - 1 >= LARGEST_WINDOW)
		return false;

	/* A tail loss probe repeats only the end of the last packet. */
	if ((__s32)(key - connection->last_queued) > 0)
		key = connection->last_queued;
	first = departure_at(wl_find_slot(DEPARTURES, packet_tag(packet, key)));

	/* A new connection may start anywhere, just behind the last on these ports too. */
	if (!first)
		return !is_in_call &&
		       connection->last_queued != connection->queued_end;

	/* If the qdisc dropped it, the wait for this repeat is the qdisc's time. */
	if (first->posted && first->timeline.flow.netns == packet->flow.netns) {
		first->timeline.lost = event->time - first->posted;
		report_if_slow(&first->timeline, NULL, NULL);
	}
	return true;
}

/* @thread is the one that is in a send call on this socket, or NULL. */
__noinline int wl_time_queued_segment(const struct wl_event *event,
				      struct thread *thread)
{
	struct send_walk walk = { .found = NO_SLOT };
	const struct wl_message *packet;
	const struct departure *send;
	struct departure *departure;
	struct wl_timeline *timeline;
	__u64 tag, entered, held;

	if (!event)
		return 0;

	packet = &event->message;
	tag = connection_tag(&packet->flow, packet->flow.local_port);
	walk.connection = thread ? claim_connection(tag, event->time) :
				   find_connection(tag);
	if (!walk.connection || time_repeat(event, walk.connection, thread))
		return 0;

	walk.key = packet->key;
	walk.length = packet->length;
	walk.connection->last_queued = walk.key;
	walk.connection->queued_end = walk.key + walk.length;
	bpf_loop(queue_length(walk.connection, OUTGOING), pass_unsent, &walk,
		 0);

	send = departure_at(walk.found);
	if (send) {
		entered = send->timeline.call;
		held = wl_time_in_send_buffer(entered, send->woken,
					      send->returned, event->time);
	} else if (thread) {
		entered = thread->entered;
		held = wl_time_in_send_buffer(entered, woken_in_send(thread),
					      event->time, event->time);
	} else {
		if (!config.scope.pid && !config.scope.by_cgroup)
			count_untimed();
		return 0;
	}
	if (event->time - entered > HORIZON_NS) {
		count_untimed();
		return 0;
	}

	departure = begin_departure(event, entered);
	if (!departure)
		return 0;

	timeline = &departure->timeline;
	timeline->stages[WL_SEND_STACK] -= held;
	timeline->stages[WL_SEND_BUFFER] = held;
	if (send) {
		timeline->owner = send->timeline.owner;
		timeline->serves = send->timeline.serves;
	} else if (thread) {
		read_owner(thread, &timeline->owner);
	}
	return 0;
}

__noinline int wl_time_posted(const struct wl_event *event)
{
	const struct cpu *cpu = this_cpu();
	const struct wl_message *packet;
	struct departure *departure;
	struct wl_timeline *timeline;
	__u32 slot;

	if (!event || !cpu)
		return 0;

	packet = &event->message;
	slot = wl_find_slot(DEPARTURES, packet_tag(packet, packet->key));
	departure = departure_at(slot);
	if (!departure || departure->posted)
		return 0;

	if (departure->twins || event->time - departure->queued > HORIZON_NS) {
		count_untimed();
		if (departure->twins <= 1)
			rank_slot(DEPARTURES, slot, 0);
		else
			departure->twins--;
		return 0;
	}

	timeline = &departure->timeline;
	timeline->stages[WL_SEND_QDISC] = event->time - departure->queued;
	departure->posted = event->time;
	end_timeline(timeline, cpu->batch_left ? cpu->qdisc : NULL);
	rank_slot(DEPARTURES, slot,
		  packet->is_tcp && config.timing.slow ? event->time : 0);
	return 0;
}

#endif
