/* SPDX-License-Identifier: GPL-2.0 */
/* What every probe shares: its settings, its counters and the way out. */
#ifndef WIRELAT_BPF_PROBES_OUTPUT_H
#define WIRELAT_BPF_PROBES_OUTPUT_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#include "../probes.h"
#include "kernel_types.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* The verifier drops the filters that are not in use. */
const volatile struct wl_probe_config config;

struct wl_probe_control control SEC(".data.control") = { .sample = 1 };

__u64 lost_events;
__u64 skipped[WL_SKIP_REASONS];

/* The loader sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

extern void *bpf_rdonly_cast(const void *object, __u32 btf_id) __ksym __weak;

/* For the busiest paths: a plain load where the kernel allows, and not a helper call. */
#define PEEK(type, object, field)                                        \
	(config.has_kfuncs ?                                             \
		 ((const type *)bpf_rdonly_cast(object,                  \
						bpf_core_type_id_kernel( \
							type)))          \
			 ->field :                                       \
		 BPF_CORE_READ((const type *)(object), field))

static __always_inline void skip(enum wl_skip reason)
{
	__sync_fetch_and_add(&skipped[reason], 1);
}

/* The recorder polls, since waking it would cost the traced path an IPI. */
static __always_inline void emit(struct wl_event *event)
{
	__u64 flags = event->kind == WL_EVENT_HELLO ? BPF_RB_FORCE_WAKEUP :
						      BPF_RB_NO_WAKEUP;

	event->lost = lost_events;
	event->cpu = bpf_get_smp_processor_id();
	if (bpf_ringbuf_output(&events, event, sizeof(*event), flags))
		__sync_fetch_and_add(&lost_events, 1);
}

static __always_inline void emit_now(enum wl_event_kind kind,
				     struct wl_event *event)
{
	event->kind = kind;
	event->time = bpf_ktime_get_ns();
	emit(event);
}

static __always_inline __u32 at_most(__u64 value, const __u32 limit)
{
	/* The verifier must see the bound on the very register that is used. */
	barrier_var(value);
	if (value > limit)
		value = limit;
	barrier_var(value);
	return value;
}

/* The verifier takes no arithmetic on a pointer, but does on the difference of two. */
static __always_inline __u64 as_number(const void *pointer)
{
	const void *origin = &lost_events;

	barrier_var(origin);
	return pointer - origin;
}

/* An index into a table of 2^@bits entries. */
static __always_inline __u64 slot_of(__u64 value, const int bits)
{
	return value * GOLDEN_RATIO >> (64 - bits);
}

#endif
