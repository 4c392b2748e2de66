// SPDX-License-Identifier: GPL-2.0
/* Logs the driver's tracepoints in order, with their raw arguments. */

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* As in events.py. */
enum kind {
	TX_FRAME,
	DOORBELL,
	RX_IRQ,
	RX_FRAME
};

struct event {
	__u64 dev;
	__u32 kind;
	__u32 queue;
	__u32 seq;
	__u32 len;
	__u8 head[24];
};

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, 16384);
	__type(value, struct event);
} events SEC(".maps");

static __always_inline int log_event(struct bpf_raw_tracepoint_args *ctx,
				     enum kind kind)
{
	struct event event = {
		.dev = ctx->args[0],
		.kind = kind,
		.queue = ctx->args[1],
		.seq = ctx->args[2],
	};

	if (kind == TX_FRAME || kind == RX_FRAME) {
		event.len = ctx->args[4];
		bpf_probe_read_kernel(event.head, sizeof(event.head),
				      (void *)ctx->args[3]);
	}
	bpf_map_push_elem(&events, &event, 0);

	return 0;
}

SEC("raw_tp/wirelat_tx_frame")
int tx_frame(struct bpf_raw_tracepoint_args *ctx)
{
	return log_event(ctx, TX_FRAME);
}

SEC("raw_tp/wirelat_doorbell")
int doorbell(struct bpf_raw_tracepoint_args *ctx)
{
	return log_event(ctx, DOORBELL);
}

SEC("raw_tp/wirelat_rx_irq")
int rx_irq(struct bpf_raw_tracepoint_args *ctx)
{
	return log_event(ctx, RX_IRQ);
}

SEC("raw_tp/wirelat_rx_frame")
int rx_frame(struct bpf_raw_tracepoint_args *ctx)
{
	return log_event(ctx, RX_FRAME);
}

char LICENSE[] SEC("license") = "GPL";
