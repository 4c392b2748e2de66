/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the owner of a door that an ICMP error has come for its socket. */
#ifndef WIRELAT_BPF_ICMP_ERRORS_H
#define WIRELAT_BPF_ICMP_ERRORS_H

#include "doorway.h"

#define WL_PROTO_ICMP	    1
#define WL_PROTO_ICMPV6	    58
#define ICMP_HEADER	    8
#define ICMP_UNREACHABLE    3
#define ICMP_NEEDS_FRAGMENT 4
#define ICMP_REDIRECT	    5
#define ICMP_TIME_EXCEEDED  11
#define ICMP_BAD_PARAMETER  12
#define ICMPV6_TOO_BIG	    2
#define ICMPV6_FIRST_INFO   128

enum wl_complaint {
	WL_NO_COMPLAINT,
	WL_UNDELIVERED,
	WL_WRONG_PATH
};

/* If the packet at @ip is an ICMP error, parses the datagram that it quotes. */
static __always_inline enum wl_complaint
parse_complaint(const __u8 *ip, const __u8 *end, struct wl_headers *quoted)
{
	const struct wl_ipv4_header *ipv4 = (const void *)ip;
	const struct wl_ipv6_header *ipv6 = (const void *)ip;
	enum wl_parse_result parsed = WL_PARSE_OTHER;
	const __u8 *icmp;
	int moves_path = 0;

	if (ip + sizeof(*ipv6) + ICMP_HEADER > end)
		return WL_NO_COMPLAINT;

	if (ipv4->version_and_words == WL_IPV4_WITHOUT_OPTIONS &&
	    ipv4->protocol == WL_PROTO_ICMP) {
		icmp = ip + sizeof(*ipv4);
		moves_path = icmp[0] == ICMP_REDIRECT ||
			     (icmp[0] == ICMP_UNREACHABLE &&
			      icmp[1] == ICMP_NEEDS_FRAGMENT);
		if (moves_path || icmp[0] == ICMP_UNREACHABLE ||
		    icmp[0] == ICMP_TIME_EXCEEDED ||
		    icmp[0] == ICMP_BAD_PARAMETER)
			parsed = wl_parse_ipv4(icmp + ICMP_HEADER, end, 0,
					       quoted);
	} else if (ip[0] >> 4 == 6 && ipv6->protocol == WL_PROTO_ICMPV6) {
		icmp = ip + sizeof(*ipv6);
		moves_path = icmp[0] == ICMPV6_TOO_BIG;
		if (icmp[0] < ICMPV6_FIRST_INFO)
			parsed = wl_parse_ipv6(icmp + ICMP_HEADER, end, 0,
					       quoted);
	}
	if (parsed != WL_PARSE_UDP && parsed != WL_PARSE_FIRST_FRAGMENT)
		return WL_NO_COMPLAINT;
	return moves_path ? WL_WRONG_PATH : WL_UNDELIVERED;
}

/*
 * No filter sees an ICMP error, and the socket's next call must report it.
 * @headers gives where the IP header lies, and is written over.
 */
static __always_inline void note_complaint(struct xdp_md *ctx,
					   struct wl_headers *headers,
					   __u32 cookie_offset)
{
	const __u8 *end = (const __u8 *)(long)ctx->data_end;
	const __u8 *frame = (const __u8 *)(long)ctx->data;
	struct wl_question ask = { .cookie_offset = cookie_offset };
	struct wl_board *board = find_board();
	__u32 ip_offset = headers->ip_offset;
	enum wl_complaint complaint;
	struct wl_door *door;
	__u32 number;

	if (!board || ip_offset > WL_MAX_L2_HEADER)
		return;
	complaint = parse_complaint(frame + ip_offset, end, headers);
	if (complaint == WL_NO_COMPLAINT)
		return;

	ask.remote = headers->destination;
	ask.local = headers->source;
	ask.remote_port = headers->destination_port;
	ask.local_port = headers->source_port;
	door = find_door(board, find_socket(ctx, &ask), &number);
	if (!door)
		return;

	if (complaint == WL_WRONG_PATH)
		__sync_fetch_and_add(&board->epoch, 1);
	knock(board, &door->errors);
}

#endif
