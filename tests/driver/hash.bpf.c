// SPDX-License-Identifier: GPL-2.0
/* Logs what the driver says of each frame's RSS hash. */

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

enum xdp_rss_hash_type {
	XDP_RSS_TYPE_NONE
};

int bpf_xdp_metadata_rx_hash(const struct xdp_md *ctx, __u32 *hash,
			     enum xdp_rss_hash_type *type) __ksym;

struct answer {
	__u32 hash;
	enum xdp_rss_hash_type type;
};

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, 256);
	__type(value, struct answer);
} answers SEC(".maps");

SEC("xdp")
int log_hash(struct xdp_md *ctx)
{
	struct answer answer = {};

	if (!bpf_xdp_metadata_rx_hash(ctx, &answer.hash, &answer.type))
		bpf_map_push_elem(&answers, &answer, 0);

	return XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
