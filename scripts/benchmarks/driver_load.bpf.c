// SPDX-License-Identifier: GPL-2.0
/* The XDP programs of driver_load.cpp. */

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

__u64 dropped;

SEC("xdp")
int drop(struct xdp_md *ctx)
{
	dropped++;

	return XDP_DROP;
}

SEC("xdp")
int to_socket(struct xdp_md *ctx)
{
	return bpf_redirect_map(&sockets, 0, XDP_PASS);
}

char LICENSE[] SEC("license") = "GPL";
