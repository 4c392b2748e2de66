/* SPDX-License-Identifier: GPL-2.0 */
/* Counts every TCP and UDP packet in scope that the kernel drops, by its reason. */
#ifndef WIRELAT_BPF_PROBES_DROPS_H
#define WIRELAT_BPF_PROBES_DROPS_H

#include "packets.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, WL_MAX_DROP_KINDS);
	__type(key, struct wl_drop_key);
	__type(value, __u64);
} drops SEC(".maps");

/* Once a packet is with its socket, its dev field is reused. */
static __always_inline __u32 netns_of(const struct sk_buff *skb)
{
	return BPF_CORE_READ(skb, dev, nd_net.net, ns.inum) ?:
		       BPF_CORE_READ(skb, sk, __sk_common.skc_net.net, ns.inum);
}

SEC("raw_tp/kfree_skb")
int BPF_PROG(packet_dropped, const struct sk_buff *skb, const void *where,
	     __u32 reason)
{
	__u16 network = BPF_CORE_READ(skb, network_header);
	struct packet packet = { .protocol = BPF_CORE_READ(skb, protocol) };
	struct wl_drop_key key = { .reason = reason };
	struct wl_headers headers = {};
	enum wl_parse_result parsed;
	__u64 none = 0, *count;

	if (!packet.protocol || !wl_has_netns(&config.scope, netns_of(skb)))
		return 0;

	packet.start = BPF_CORE_READ(skb, head) + network;
	packet.linear = WL_MAX_HEADERS;
	parsed = parse_packet(&packet, &headers);
	if ((parsed != WL_PARSE_UDP && parsed != WL_PARSE_TCP) ||
	    !wl_has_ports(&config.scope, headers.source_port,
			  headers.destination_port))
		return 0;

	/* What runs for months must not fill the table with addresses. */
	if (config.records) {
		key.source = headers.source;
		key.destination = headers.destination;
		key.port = headers.destination_port;
	}
	key.is_tcp = parsed == WL_PARSE_TCP;
	count = bpf_map_lookup_elem(&drops, &key);
	if (!count) {
		bpf_map_update_elem(&drops, &key, &none, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&drops, &key);
	}
	if (count)
		__sync_fetch_and_add(count, 1);
	else
		skip(WL_SKIP_DROPS_UNLISTED);
	return 0;
}

#endif
