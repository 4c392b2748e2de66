// SPDX-License-Identifier: GPL-2.0
/*
 * Sends the UDP datagrams that libwirelat has claimed to its AF_XDP sockets,
 * and passes everything else. The kernel empties wl_sockets when a socket
 * closes, so however the application ends, its traffic returns to the stack.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <xdp/xdp_helpers.h>

#include "steering.h"

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, WL_MAX_QUEUES);
	__type(key, __u32);
	__type(value, __u32);
} wl_sockets SEC(".maps");

struct wl_claim claim SEC(".data.wl_claim") = {
	.version = WL_STEERING_VERSION,
};

/* After filters, which use low numbers, and after the default of 50. */
struct {
	__uint(priority, 60);
	__uint(XDP_PASS, 1);
} XDP_RUN_CONFIG(wirelat_xdp);

static __always_inline int is_our_address(const struct wl_address *address)
{
	for (__u32 i = 0; i < WL_MAX_ADDRESSES && i < claim.address_count; i++)
		if (wl_address_equal(address, &claim.addresses[i]))
			return 1;
	return 0;
}

static __always_inline int is_our_mac(const __u8 *mac)
{
	__u8 difference = 0;

	for (int i = 0; i < ETH_ALEN; i++)
		difference |= mac[i] ^ claim.mac[i];
	return !difference;
}

SEC("xdp")
int wirelat_xdp(struct xdp_md *ctx)
{
	const __u8 *frame = (const __u8 *)(long)ctx->data;
	const __u8 *end = (const __u8 *)(long)ctx->data_end;
	struct wl_headers datagram;

	if (wl_parse_frame(frame, end, &datagram) != WL_PARSE_UDP ||
	    datagram.destination_port != claim.port)
		return XDP_PASS;

	/* With rxvlan offload, the NIC has already removed our tag. */
	if (datagram.vlan && datagram.vlan != claim.vlan)
		return XDP_PASS;

	if (end - frame > claim.max_frame || !is_our_mac(frame) ||
	    !is_our_address(&datagram.destination))
		return XDP_PASS;

	return bpf_redirect_map(&wl_sockets, ctx->rx_queue_index, XDP_PASS);
}

char LICENSE[] SEC("license") = "GPL";
