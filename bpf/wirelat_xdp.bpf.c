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

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WL_MAX_CLAIMS);
	__type(key, struct wl_claim_key);
	__type(value, struct wl_claim);
} wl_claims SEC(".maps");

struct wl_steering_state state SEC(".data.wl_state") = {
	.version = WL_STEERING_VERSION,
};

/* After filters, which use low numbers, and after the default of 50. */
struct {
	__uint(priority, 60);
	__uint(XDP_PASS, 1);
} XDP_RUN_CONFIG(wirelat_xdp);

static __always_inline int is_claimed(const struct wl_claim *claim,
				      const struct wl_datagram *datagram,
				      const __u8 *frame, __u32 length)
{
	/* A NIC with rxvlan offload has removed the outer tag, or both. */
	if (datagram->vlan && datagram->vlan != claim->vlan)
		return 0;

	for (int i = 0; i < ETH_ALEN; i++)
		if (frame[i] != claim->mac[i])
			return 0;

	return length <= claim->max_frame;
}

SEC("xdp")
int wirelat_xdp(struct xdp_md *ctx)
{
	const __u8 *frame = (const __u8 *)(long)ctx->data;
	const __u8 *end = (const __u8 *)(long)ctx->data_end;
	const struct wl_claim *claim;
	struct wl_datagram datagram;
	struct wl_claim_key key;

	/* A program that uses no global would not keep the map alive. */
	if (!state.version)
		return XDP_PASS;

	if (wl_parse_frame(frame, end, &datagram) != WL_PARSE_UDP)
		return XDP_PASS;

	key.address = datagram.destination;
	key.port = datagram.destination_port;
	claim = bpf_map_lookup_elem(&wl_claims, &key);
	if (!claim || !is_claimed(claim, &datagram, frame, end - frame))
		return XDP_PASS;

	return bpf_redirect_map(&wl_sockets, ctx->rx_queue_index, XDP_PASS);
}

char LICENSE[] SEC("license") = "GPL";
