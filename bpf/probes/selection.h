/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Applies ../sampling.h, and carries its choice from one probe to the next.
 *
 * The tables are plain arrays, so they need no lock and never fill. Two users of
 * one entry cost a message its trace; the recorder checks every link again, and
 * counts what is incomplete.
 */
#ifndef WIRELAT_BPF_PROBES_SELECTION_H
#define WIRELAT_BPF_PROBES_SELECTION_H

#include "output.h"

#define FLOW_BITS 16
#define KEY_BITS  16

enum direction {
	OUTGOING,
	INCOMING,
	DIRECTIONS
};

static struct wl_turn turns[DIRECTIONS][1 << FLOW_BITS];

/* Keys that are traced outside the sample: digests, or where a TCP reply starts. */
static __u32 wanted[DIRECTIONS][1 << KEY_BITS];

static __always_inline __u32 *wanted_entry(enum direction direction, __u32 key)
{
	return &wanted[direction & 1][slot_of(key, KEY_BITS)];
}

static __always_inline bool traces_library(void)
{
	return config.follows_library &&
	       (control.has_library_ports ||
		control.hellos != control.hellos_answered);
}

static __always_inline bool is_library_port(__u16 port)
{
	return config.follows_library &&
	       (control.hellos != control.hellos_answered ||
		control.library_ports[port / 8] & 1 << port % 8);
}

static __always_inline bool traces_bytes(const struct wl_message *message,
					 enum direction direction)
{
	return config.records &&
	       (wl_sampled_span(message->key, message->length,
				control.sample) ||
		*wanted_entry(direction, message->key) == message->key);
}

/* A reply starts at the byte that its request acknowledges. */
static __always_inline bool select_segment(const struct wl_message *message,
					   enum direction direction)
{
	if (!traces_bytes(message, direction))
		return false;

	if (control.sample != 1 &&
	    wl_sampled_span(message->key, message->length, control.sample))
		*wanted_entry(!direction, message->after) = message->after;
	return true;
}

/* For a datagram's first probe on this host. */
static __always_inline bool
select_datagram(struct wl_event *event, enum direction direction, __u64 time)
{
	struct wl_message *message = &event->message;
	const struct wl_flow *flow = &message->flow;
	__u64 slot = slot_of(((__u64)flow->local_port << 48 |
			      (__u64)flow->remote_port << 32 |
			      flow->remote.word[3]) ^
				     flow->netns,
			     FLOW_BITS);

	if (!config.records ||
	    !wl_take_turn(&turns[direction & 1][slot], &turns[!direction][slot],
			  time, control.sample, message, &event->flags))
		return false;

	if (control.sample != 1)
		*wanted_entry(direction, message->key) = message->key;
	return true;
}

/* For its last. */
static __always_inline bool was_selected(__u32 digest, enum direction direction)
{
	__u32 *entry = wanted_entry(direction, digest);

	if (!config.records)
		return false;
	if (control.sample == 1)
		return true;
	if (*entry != digest)
		return wl_samples_digest(digest, control.sample);

	*entry = 0;
	return true;
}

#endif
