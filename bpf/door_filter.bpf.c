// SPDX-License-Identifier: GPL-2.0
/*
 * Sits on each kernel socket that has a door, and drops nothing. It counts the
 * datagrams that the kernel delivers, and notes from whom they came.
 */
#include <linux/bpf.h>
#include <linux/if_packet.h>
#include <bpf/bpf_helpers.h>

#include "door_maps.h"

#define KEEP_WHOLE 0x7fffffff

static __always_inline int read_addresses(const struct __sk_buff *skb,
					  struct wl_conversation *conversation)
{
	struct wl_ipv4_header ip;

	if (skb->protocol == __cpu_to_be16(ETH_P_IPV6))
		return bpf_skb_load_bytes_relative(
			skb, __builtin_offsetof(struct wl_ipv6_header, source),
			&conversation->source, 2 * sizeof(struct wl_address),
			BPF_HDR_START_NET);

	if (bpf_skb_load_bytes_relative(skb, 0, &ip, sizeof(ip),
					BPF_HDR_START_NET))
		return -1;
	wl_address_from_ipv4(&conversation->source, ip.source);
	wl_address_from_ipv4(&conversation->destination, ip.destination);
	return 0;
}

static __always_inline void remember(const struct wl_conversation *conversation,
				     __u32 epoch)
{
	const __u32 *known = bpf_map_lookup_elem(&wl_delivered, conversation);

	if (!known || *known != epoch)
		bpf_map_update_elem(&wl_delivered, conversation, &epoch,
				    BPF_ANY);
}

SEC("socket")
int wirelat_door(struct __sk_buff *skb)
{
	struct wl_conversation conversation = {
		.cookie = bpf_get_socket_cookie(skb),
	};
	struct wl_board *board = find_board();
	struct wl_door *door;
	__u32 number;

	if (!board)
		return KEEP_WHOLE;
	door = find_door(board, conversation.cookie, &number);
	if (!door)
		return KEEP_WHOLE;

	/* Before landed, or the datagram would for a moment be in neither count. */
	knock(board, &door->queued);
	if (skb->ingress_ifindex == board->ifindex) {
		if (!read_addresses(skb, &conversation))
			remember(&conversation, epoch_of(board, door));

		/* XDP does not see whose a broadcast is, or each twin's copy of a group's. */
		if (skb->pkt_type != PACKET_BROADCAST &&
		    (__s32)(READ_SHARED(door->passed) -
			    READ_SHARED(door->landed)) > 0)
			__sync_fetch_and_add(&door->landed, 1);
	}
	return KEEP_WHOLE;
}

char LICENSE[] SEC("license") = "GPL";
