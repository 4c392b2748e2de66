// SPDX-License-Identifier: GPL-2.0
/* Redirects test frames through a devmap, whose program drops those that ask. */

#include <linux/bpf.h>
#include <linux/if_ether.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/* As in frames.py. */
#define DROP 1

struct {
	__uint(type, BPF_MAP_TYPE_DEVMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct bpf_devmap_val);
} devices SEC(".maps");

SEC("xdp")
int to_device(struct xdp_md *ctx)
{
	const struct ethhdr *eth = (void *)(long)ctx->data;

	if ((void *)(eth + 1) > (void *)(long)ctx->data_end ||
	    eth->h_proto != bpf_htons(ETH_P_802_EX1))
		return XDP_PASS;

	return bpf_redirect_map(&devices, 0, XDP_ABORTED);
}

SEC("xdp/devmap")
int at_egress(struct xdp_md *ctx)
{
	const __u8 *request = (void *)(long)ctx->data + ETH_HLEN;

	if ((void *)(request + 1) > (void *)(long)ctx->data_end ||
	    *request == DROP)
		return XDP_DROP;

	return XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
