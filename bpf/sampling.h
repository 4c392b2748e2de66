/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Which messages are traced. Every host decides alike from the message itself,
 * and a sample of one in N holds all of a sample of one in any multiple of N.
 * The message that follows a sampled one the other way is traced too, since it
 * may be the reply. Recordings depend on these rules: never change them.
 */
#ifndef WIRELAT_BPF_SAMPLING_H
#define WIRELAT_BPF_SAMPLING_H

#include "event.h"

#define WL_SPARSEST_SAMPLE (1U << 20)

/*
 * TCP is cut up differently at every step, so bytes are sampled: this many in
 * each N times as many. It is prime, so that no message size keeps step with it.
 */
#define WL_TCP_WINDOW 1021

static __always_inline int wl_samples_digest(__u32 digest, __u32 one_in)
{
	return digest % one_in == 0;
}

/* How many of the bytes from @seq on lie up to the last sampled one. */
static __always_inline __u32 wl_sampled_span(__u32 seq, __u32 length,
					     __u32 one_in)
{
	__u32 into_period = (seq + length - 1) % (one_in * WL_TCP_WINDOW);
	__u32 past_window = into_period < WL_TCP_WINDOW ?
				    0 :
				    into_period - WL_TCP_WINDOW + 1;

	return past_window < length ? length - past_window : 0;
}

/*
 * One direction of a UDP flow. A datagram outside the sample touches only its
 * own direction, so the sending and the receiving CPU share no cache line.
 */
struct wl_turn {
	__u64 last; /* when the latest datagram passed */
	__u32 count;
	__u32 expected_after; /* the other direction's count at its sampled one */
	__u32 after; /* that one's digest */
	__u32 is_expected;
};

/* Sets the message's `after` and @flags. Returns whether it is traced. */
static __always_inline int
wl_take_turn(struct wl_turn *own, struct wl_turn *other, __u64 time,
	     __u32 one_in, struct wl_message *message, __u16 *flags)
{
	int is_sampled = wl_samples_digest(message->key, one_in);
	int follows = own->is_expected && own->expected_after == other->count;
	__u64 previous = own->last;

	own->last = time;
	own->count++;
	own->is_expected = 0;
	if (!is_sampled && !follows)
		return 0;

	*flags &= ~(WL_FLAG_FOLLOWS | WL_FLAG_BURST);
	*flags |= follows ? WL_FLAG_FOLLOWS : 0;
	*flags |= previous > other->last ? WL_FLAG_BURST : 0;
	message->after = follows ? own->after : 0;
	if (is_sampled) {
		other->expected_after = own->count;
		other->after = message->key;
		other->is_expected = 1;
	}
	return 1;
}

#endif
