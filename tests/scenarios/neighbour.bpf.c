// SPDX-License-Identifier: GPL-2.0
/* Somebody else's XDP program: a firewall that drops UDP port 9. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "bpf/packet.h"

#define DISCARD_PORT 9

SEC("xdp")
int firewall(struct xdp_md *ctx)
{
	struct wl_headers datagram;

	if (wl_parse_frame((const __u8 *)(long)ctx->data,
			   (const __u8 *)(long)ctx->data_end,
			   &datagram) == WL_PARSE_UDP &&
	    datagram.destination_port == DISCARD_PORT)
		return XDP_DROP;
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
