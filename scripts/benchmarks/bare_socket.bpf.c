// SPDX-License-Identifier: GPL-2.0
/* The least that an XDP program can do with a frame. */
#include <linux/bpf.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <linux/if_ether.h>

/* One test, which keeps IPv6 chatter from the socket. */
const volatile _Bool only_test_frames;

__u64 dropped;

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

SEC("xdp")
int to_socket(struct xdp_md *ctx)
{
	if (only_test_frames) {
		const struct ethhdr *eth = (void *)(long)ctx->data;

		if ((void *)(eth + 1) > (void *)(long)ctx->data_end ||
		    eth->h_proto != bpf_htons(ETH_P_802_EX1))
			return XDP_PASS;
	}
	return bpf_redirect_map(&sockets, 0, XDP_PASS);
}

SEC("xdp")
int drop(struct xdp_md *ctx)
{
	dropped++;
	return XDP_DROP;
}

char LICENSE[] SEC("license") = "GPL";
