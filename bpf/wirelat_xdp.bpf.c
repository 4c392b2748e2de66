// SPDX-License-Identifier: GPL-2.0
/*
 * Sends the UDP datagrams that libwirelat has claimed to its AF_XDP sockets,
 * and passes everything else. The kernel empties wl_sockets when a socket
 * closes, so however the application ends, its traffic returns to the stack.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <xdp/xdp_helpers.h>

#include "claim.h"
#include "doorway.h"
#include "icmp_errors.h"
#include "reflect.h"

struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, WL_MAX_QUEUES);
	__type(key, __u32);
	__type(value, __u32);
} wl_sockets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} wl_reflected SEC(".maps");

/* After filters, which use low numbers, and after the default of 50. */
struct {
	__uint(priority, 60);
	__uint(XDP_PASS, 1);
} XDP_RUN_CONFIG(wirelat_xdp);

/* What fails here goes on to user space, which counts it or adds the missing tag. */
static __always_inline int may_reflect(const struct ethhdr *ethernet,
				       const struct wl_headers *datagram)
{
	return datagram->vlan == claim.vlan && datagram->source_port &&
	       !(ethernet->h_source[0] & 1) &&
	       wl_address_is_remote_host(&datagram->source) &&
	       !is_our_address(&datagram->source) &&
	       !is_broadcast(&datagram->source);
}

static __always_inline int to_socket(const struct xdp_md *ctx)
{
	return bpf_redirect_map(&wl_sockets, ctx->rx_queue_index, XDP_PASS);
}

static __always_inline int has_socket(const struct xdp_md *ctx)
{
	__u32 queue = ctx->rx_queue_index;

	return !!bpf_map_lookup_elem(&wl_sockets, &queue);
}

static __always_inline int send_back(void)
{
	__u32 only_entry = 0;
	__u64 *count = bpf_map_lookup_elem(&wl_reflected, &only_entry);

	if (count)
		(*count)++;
	return XDP_TX;
}

/* Of a frame in several buffers, only the first lies before the end. */
static __always_inline int fits_frame(const __u8 *frame, const __u8 *end,
				      const struct wl_headers *datagram)
{
	return end - frame <= claim.max_frame &&
	       datagram->payload_offset + datagram->payload_length <=
		       claim.max_frame;
}

/* Options, and a header that lies about the length, are for the kernel to judge. */
static __always_inline int is_plain(const __u8 *frame, const __u8 *end,
				    const struct wl_headers *datagram)
{
	__u32 ip_size = wl_address_is_ipv4(&datagram->source) ?
				sizeof(struct wl_ipv4_header) :
				sizeof(struct wl_ipv6_header);

	return datagram->payload_offset ==
		       datagram->ip_offset + ip_size +
			       sizeof(struct wl_udp_header) &&
	       datagram->payload_offset + datagram->payload_length <=
		       end - frame;
}

__noinline int serve_doors(struct xdp_md *ctx)
{
	const __u8 *end = (const __u8 *)(long)ctx->data_end;
	__u8 *frame = (__u8 *)(long)ctx->data;
	struct wl_headers datagram = {};
	enum wl_parse_result parsed;
	int fits;

	if (frame + ETH_HLEN > end)
		return XDP_PASS;

	parsed = wl_parse_frame(frame, end, &datagram);
	if (parsed == WL_PARSE_OTHER)
		note_complaint(ctx, &datagram, claim.cookie_offset);
	if ((parsed != WL_PARSE_UDP && parsed != WL_PARSE_FIRST_FRAGMENT) ||
	    !is_our_vlan(&datagram))
		return XDP_PASS;

	if (wl_address_is_multicast(&datagram.destination) ? !(frame[0] & 1) :
							     !is_our_mac(frame))
		return XDP_PASS;

	/* The redirect comes first: once the frame is tagged, the kernel cannot have it. */
	fits = parsed == WL_PARSE_UDP && fits_frame(frame, end, &datagram) &&
	       is_plain(frame, end, &datagram) &&
	       to_socket(ctx) == XDP_REDIRECT;
	return pass_door(ctx, (struct wl_tag *)frame, &datagram, fits,
			 claim.cookie_offset) ?
		       XDP_REDIRECT :
		       XDP_PASS;
}

__noinline int serve_ports(struct xdp_md *ctx)
{
	const __u8 *end = (const __u8 *)(long)ctx->data_end;
	__u8 *frame = (__u8 *)(long)ctx->data;
	struct wl_headers datagram;

	if (claim.flags & WL_CLAIM_TRANSIT)
		return frame + ETH_HLEN > end || is_our_mac(frame) ?
			       XDP_PASS :
			       to_socket(ctx);

	if (wl_parse_frame(frame, end, &datagram) != WL_PARSE_UDP ||
	    (__u16)(datagram.destination_port - claim.first_port) >=
		    claim.port_count)
		return XDP_PASS;

	if (!is_our_vlan(&datagram) || !fits_frame(frame, end, &datagram))
		return XDP_PASS;

	if (!is_our_mac(frame) || !is_our_address(&datagram.destination))
		return is_our_group(&datagram.destination) ? to_socket(ctx) :
							     XDP_PASS;

	/* Without the socket, a killed server would go on answering. */
	if ((claim.flags & WL_CLAIM_REFLECT) && has_socket(ctx) &&
	    may_reflect((const struct ethhdr *)frame, &datagram) &&
	    reflect(frame, end, &datagram, claim.flags))
		return send_back();

	return to_socket(ctx);
}

/* Each is a function of its own, or their stacks would add up to too much. */
SEC("xdp")
int wirelat_xdp(struct xdp_md *ctx)
{
	return claim.flags & WL_CLAIM_DOORS ? serve_doors(ctx) :
					      serve_ports(ctx);
}

char LICENSE[] SEC("license") = "GPL";
