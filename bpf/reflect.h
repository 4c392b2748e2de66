/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a sockperf request into its reply, in place. */
#ifndef WIRELAT_BPF_REFLECT_H
#define WIRELAT_BPF_REFLECT_H

#include "sockperf.h"
#include "steering.h"

#define swap(one, other)                  \
	do {                              \
		typeof(one) kept = (one); \
		(one) = (other);          \
		(other) = kept;           \
	} while (0)

struct request {
	struct wl_udp_header udp;
	struct wl_sockperf_header message;
} __packed;

static __always_inline __u16 fold(__u64 sum)
{
	for (int i = 0; i < 4; i++)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

/* RFC 1624. A wrong checksum stays wrong, so the client drops the reply. */
static __always_inline __sum16 replace_word(__sum16 checksum, __be16 from,
					    __be16 to)
{
	return ~fold((__u16)~checksum + (__u16)~from + to);
}

static __always_inline int is_unfinished(const struct wl_headers *datagram,
					 const struct wl_udp_header *udp)
{
	__u64 sum = __cpu_to_be16(WL_PROTO_UDP) + udp->length;

	for (int i = 0; i < 4; i++)
		sum += (__u64)datagram->source.word[i] +
		       datagram->destination.word[i];
	return fold(sum) == udp->checksum;
}

static __always_inline void turn_ipv4(struct wl_ipv4_header *ip)
{
	swap(ip->source, ip->destination);
	ip->checksum = replace_word(ip->checksum, __cpu_to_be16(ip->ttl << 8),
				    __cpu_to_be16(WL_HOP_LIMIT << 8));
	ip->ttl = WL_HOP_LIMIT;
}

static __always_inline void turn_ipv6(struct wl_ipv6_header *ip)
{
	for (int i = 0; i < 4; i++)
		swap(ip->source[i], ip->destination[i]);
	ip->hop_limit = WL_HOP_LIMIT;
}

/* Returns 0, and leaves the frame alone, unless it is a plain request. */
static __always_inline int reflect(__u8 *frame, const __u8 *end,
				   const struct wl_headers *datagram,
				   __u16 claim_flags)
{
	int ipv4 = wl_address_is_ipv4(&datagram->source);
	__u32 ip_size = ipv4 ? sizeof(struct wl_ipv4_header) :
			       sizeof(struct wl_ipv6_header);
	struct ethhdr *ethernet = (struct ethhdr *)frame;
	__u64 ip_offset = datagram->ip_offset;
	struct request *request;
	__be16 flags;
	__u8 *ip;

	if (ip_offset > WL_MAX_L2_HEADER ||
	    ip_offset + ip_size + sizeof(request->udp) !=
		    datagram->payload_offset)
		return 0;

	ip = frame + ip_offset;
	request = (struct request *)(ip + ip_size);
	if ((const __u8 *)(request + 1) > end)
		return 0;

	flags = request->message.flags;
	if (flags != __cpu_to_be16(WL_SOCKPERF_REQUEST) ||
	    datagram->payload_length < sizeof(request->message) ||
	    __be32_to_cpu(request->message.length) != datagram->payload_length)
		return 0;

	request->message.flags = __cpu_to_be16(WL_SOCKPERF_REPLY_WANTED);
	if (request->udp.checksum &&
	    !((claim_flags & WL_CLAIM_UNFINISHED_CHECKSUMS) &&
	      is_unfinished(datagram, &request->udp)))
		request->udp.checksum = replace_word(request->udp.checksum, flags,
						     request->message.flags) ?: 0xffff;
	swap(request->udp.source, request->udp.destination);

	if (ipv4)
		turn_ipv4((struct wl_ipv4_header *)ip);
	else
		turn_ipv6((struct wl_ipv6_header *)ip);
	for (int i = 0; i < ETH_ALEN; i++)
		swap(ethernet->h_source[i], ethernet->h_dest[i]);
	return 1;
}

#endif
