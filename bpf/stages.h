/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How a message's stamps become its stages, in the recorder and in the kernel alike. */
#ifndef WIRELAT_BPF_STAGES_H
#define WIRELAT_BPF_STAGES_H

#include "event.h"

enum wl_send_stage {
	WL_SEND_STACK,
	WL_SEND_BUFFER,
	WL_SEND_QDISC,
	WL_SEND_DRIVER,
};

enum wl_receive_stage {
	WL_RECEIVE_TO_POLL,
	WL_RECEIVE_STACK,
	WL_RECEIVE_SOCKET_QUEUE,
	WL_RECEIVE_WAKE_UP,
	WL_RECEIVE_COPY,
	WL_STAGES,
};

static __always_inline __u64 wl_earlier(__u64 one, __u64 other)
{
	return one < other ? one : other;
}

static __always_inline __u64 wl_later(__u64 one, __u64 other)
{
	return one > other ? one : other;
}

static __always_inline __u64 wl_within(__u64 time, __u64 from, __u64 until)
{
	return wl_earlier(wl_later(time, from), until);
}

/* TCP's bytes wait in the send buffer while their call sleeps, and once it has returned. */
static __always_inline __u64 wl_time_in_send_buffer(__u64 entered, __u64 woken,
						    __u64 returned,
						    __u64 queued)
{
	__u64 asleep = woken > entered && woken < queued ? woken - entered : 0;

	return asleep + queued - wl_earlier(returned, queued);
}

/*
 * Splits a packet's time by what its reader was doing. @poll_ended is 0 if that
 * was not seen, and @call is a RECEIVE event.
 */
static __always_inline void wl_split_receive(__u64 interrupt, __u64 seen,
					     __u64 poll_ended,
					     const struct wl_event *call,
					     __u64 *stages)
{
	__u64 readable = poll_ended, returned = call->time;
	__u64 entered, runnable, resumed, copying, asleep;

	/* A reader on another CPU can be woken, or even done, before the poll has ended. */
	if (call->since >= seen && (!readable || call->since < readable))
		readable = call->since;
	readable = wl_within(readable ? readable : call->entered, seen,
			     returned);
	entered = wl_within(call->entered, readable, returned);
	runnable = wl_within(call->since, readable, returned);

	/* A reader that was woken in poll or epoll is the kernel's until that call returns. */
	resumed = call->running < call->since ?
			  runnable :
			  wl_within(wl_later(call->running, call->until),
				    readable, returned);
	copying = wl_later(resumed, entered);

	/* Asleep in this very call, it was not busy: the kernel had yet to let it have the packet. */
	asleep = runnable - wl_earlier(runnable, entered);

	stages[WL_RECEIVE_TO_POLL] = seen - interrupt;
	stages[WL_RECEIVE_STACK] = readable - seen + asleep;
	stages[WL_RECEIVE_SOCKET_QUEUE] = (runnable - readable - asleep) +
					  (copying - resumed);
	stages[WL_RECEIVE_WAKE_UP] = resumed - runnable;
	stages[WL_RECEIVE_COPY] = returned - copying;
}

#endif
