// SPDX-License-Identifier: GPL-2.0
/* Does with each test frame what the frame asks for, and passes the rest. */

#include <linux/bpf.h>
#include <linux/if_ether.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/* As in frames.py. */
enum request {
	PASS,
	DROP,
	ABORT,
	REFLECT,
	FORWARD,
	SOCKET,
	UNWRAP,
	MISDIRECT,
	BOUNCE,
	BOUNCE_ONWARD,
	FLIP_LAST_BYTE
};

#define WRAPPER_LEN 32
#define META_LEN    8

#define NO_SUCH_IFINDEX 0x7fffffff

#define VLAN_HLEN 4

struct test_frame {
	struct ethhdr eth;
	__u8 request;
};

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

/* Drops an outer header, and leaves metadata in front of the inner one. */
static int unwrap(struct xdp_md *ctx)
{
	if (bpf_xdp_adjust_head(ctx, WRAPPER_LEN) ||
	    bpf_xdp_adjust_meta(ctx, -META_LEN))
		return XDP_ABORTED;

	return XDP_PASS;
}

static void swap_addresses(struct ethhdr *eth)
{
	struct ethhdr old = *eth;

	__builtin_memcpy(eth->h_dest, old.h_source, ETH_ALEN);
	__builtin_memcpy(eth->h_source, old.h_dest, ETH_ALEN);
}

static int to_socket(struct xdp_md *ctx)
{
	return bpf_redirect_map(&sockets, ctx->rx_queue_index, XDP_PASS);
}

static int flip_last_byte(struct xdp_md *ctx)
{
	__u32 offset = bpf_xdp_get_buff_len(ctx) - 1;
	__u8 byte;

	if (bpf_xdp_load_bytes(ctx, offset, &byte, 1))
		return XDP_ABORTED;

	byte = ~byte;
	if (bpf_xdp_store_bytes(ctx, offset, &byte, 1))
		return XDP_ABORTED;

	return XDP_PASS;
}

SEC("xdp.frags")
int obey(struct xdp_md *ctx)
{
	struct test_frame *frame = (void *)(long)ctx->data;
	struct test_frame *tagged = (void *)frame + VLAN_HLEN;

	if ((void *)(tagged + 1) > (void *)(long)ctx->data_end)
		return XDP_PASS;

	if (frame->eth.h_proto == bpf_htons(ETH_P_8021Q) &&
	    tagged->eth.h_proto == bpf_htons(ETH_P_802_EX1))
		return to_socket(ctx);

	if (frame->eth.h_proto != bpf_htons(ETH_P_802_EX1))
		return XDP_PASS;

	switch (frame->request) {
	case DROP:
		return XDP_DROP;
	case ABORT:
		return XDP_ABORTED;
	case BOUNCE:
		/* Two programs must not reflect it for ever. */
		frame->request = SOCKET;
		swap_addresses(&frame->eth);
		return XDP_TX;
	case BOUNCE_ONWARD:
		frame->request = SOCKET;
		swap_addresses(&frame->eth);
		return bpf_redirect(ctx->ingress_ifindex, 0);
	case REFLECT:
		swap_addresses(&frame->eth);
		return XDP_TX;
	case FORWARD:
		swap_addresses(&frame->eth);
		return bpf_redirect(ctx->ingress_ifindex, 0);
	case SOCKET:
		return to_socket(ctx);
	case UNWRAP:
		return unwrap(ctx);
	case FLIP_LAST_BYTE:
		return flip_last_byte(ctx);
	case MISDIRECT:
		return bpf_redirect(NO_SUCH_IFINDEX, 0);
	default:
		return XDP_PASS;
	}
}

SEC("xdp")
int take_all(struct xdp_md *ctx)
{
	return to_socket(ctx);
}

SEC("xdp")
int pass_all(struct xdp_md *ctx)
{
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
