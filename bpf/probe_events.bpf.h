/* SPDX-License-Identifier: GPL-2.0 */
/* What every probe shares: the scope, the counters and the way out. */
#ifndef WIRELAT_BPF_PROBE_EVENTS_H
#define WIRELAT_BPF_PROBE_EVENTS_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_tracing.h>

#include "kernel_types.bpf.h"
#include "probes.h"

#define EVENT_BUFFER_BYTES (32 << 20)

/* Fixed at load time, so the verifier drops the filters that are not in use. */
const volatile struct wl_probe_config config;

__u64 lost_events;
__u64 skipped[WL_SKIP_REASONS];

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, EVENT_BUFFER_BYTES);
} events SEC(".maps");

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

#endif
