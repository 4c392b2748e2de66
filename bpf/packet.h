/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The one frame parser, for the XDP program, the probes and user space. */
#ifndef WIRELAT_BPF_PACKET_H
#define WIRELAT_BPF_PACKET_H

/* Or <asm/swab.h> would put the host's assembly in BPF programs. */
#define __HAVE_BUILTIN_BSWAP32__
#include <asm/byteorder.h>
#include <linux/if_ether.h>
#include <linux/stddef.h>
#include <linux/types.h>

#ifndef __packed
#define __packed __attribute__((__packed__))
#endif

#define WL_CACHE_LINE 64

#define WL_MAX_VLAN_TAGS	2
#define WL_IPV4_WITHOUT_OPTIONS 0x45
#define WL_VLAN_ID_MASK		0x0fff
#define WL_IPV4_DONT_FRAGMENT	0x4000
#define WL_IPV4_MORE_FRAGMENTS	0x2000
#define WL_IPV4_OFFSET_MASK	0x1fff
#define WL_IPV4_MAX_HEADER	60
#define WL_IPV4_MAPPED		0xffff
#define WL_IPV4_LOOPBACK_NET	127
#define WL_IPV6_CLASS_SHIFT	20
#define WL_IPV6_MORE_FRAGMENTS	0x0001
#define WL_IPV6_OFFSET_MASK	0xfff8
#define WL_PORTS		65536
#define WL_PROTO_TCP		6
#define WL_PROTO_UDP		17
#define WL_PROTO_FRAGMENT	44

/*
 * The UAPI's IP, TCP and UDP headers clash with libc's, and assume an alignment that
 * a frame in a UMEM does not have.
 */
struct wl_vlan_header {
	__be16 tci;
	__be16 protocol;
} __packed;

struct wl_ipv4_header {
	__u8 version_and_words;
	__u8 tos;
	__be16 length;
	__be16 id;
	__be16 fragment;
	__u8 ttl;
	__u8 protocol;
	__sum16 checksum;
	__be32 source;
	__be32 destination;
} __packed;

struct wl_ipv6_header {
	__be32 version_and_flow;
	__be16 length;
	__u8 protocol;
	__u8 hop_limit;
	__be32 source[4];
	__be32 destination[4];
} __packed;

struct wl_fragment_header {
	__u8 protocol;
	__u8 reserved;
	__be16 fragment;
	__be32 id;
} __packed;

/* As far as we read it. */
struct wl_tcp_header {
	__be16 source;
	__be16 destination;
	__be32 seq;
	__be32 ack;
	__u8 words; /* in the upper half */
	__u8 flags;
} __packed;

struct wl_udp_header {
	__be16 source;
	__be16 destination;
	__be16 length;
	__sum16 checksum;
} __packed;

#define WL_MAX_L2_HEADER \
	(ETH_HLEN + WL_MAX_VLAN_TAGS * sizeof(struct wl_vlan_header))
#define WL_MAX_HEADERS \
	(WL_MAX_L2_HEADER + WL_IPV4_MAX_HEADER + sizeof(struct wl_tcp_header))

/* An IPv6 address, or an IPv4 address as ::ffff:a.b.c.d. */
struct wl_address {
	__be32 word[4];
};

/* Numbers are in host order, and offsets count from where parsing began. */
struct wl_headers {
	struct wl_address source;
	struct wl_address destination;
	__u16 source_port;
	__u16 destination_port;
	__u16 ip_id; /* 0 for IPv6 */
	__u16 ip_offset;
	__u16 payload_offset;
	__u16 payload_length; /* as declared: the frame may hold less */
	__u32 vlan; /* see wl_vlan_push(); 0 when untagged */
	__u32 fragment_id;
	__u32 seq; /* TCP */
	__u32 ack;
};

enum wl_parse_result {
	WL_PARSE_UDP,
	WL_PARSE_TCP,
	WL_PARSE_FIRST_FRAGMENT, /* of a UDP datagram */
	WL_PARSE_LAST_FRAGMENT, /* likewise; it has no ports or length */
	WL_PARSE_OTHER,
};

/* Appends a tag to a stack of VLAN ids, outermost first. */
static __always_inline __u32 wl_vlan_push(__u32 stack, __u16 id)
{
	return id ? stack << 16 | id : stack;
}

static __always_inline void wl_address_from_ipv4(struct wl_address *address,
						 __be32 ipv4)
{
	address->word[0] = 0;
	address->word[1] = 0;
	address->word[2] = __cpu_to_be32(WL_IPV4_MAPPED);
	address->word[3] = ipv4;
}

static __always_inline int wl_address_equal(const struct wl_address *one,
					    const struct wl_address *other)
{
	__u32 difference = 0;

	for (int i = 0; i < 4; i++)
		difference |= one->word[i] ^ other->word[i];
	return !difference;
}

static __always_inline int wl_address_is_ipv4(const struct wl_address *address)
{
	return !address->word[0] && !address->word[1] &&
	       address->word[2] == __cpu_to_be32(WL_IPV4_MAPPED);
}

static __always_inline int
wl_address_is_multicast(const struct wl_address *address)
{
	if (wl_address_is_ipv4(address))
		return __be32_to_cpu(address->word[3]) >> 28 == 0xe;
	return __be32_to_cpu(address->word[0]) >> 24 == 0xff;
}

/* False for multicast, limited broadcast, loopback and unspecified addresses. */
static __always_inline int
wl_address_is_remote_host(const struct wl_address *address)
{
	__u32 last = __be32_to_cpu(address->word[3]);

	if (wl_address_is_multicast(address))
		return 0;
	if (wl_address_is_ipv4(address))
		return last && last != ~0U &&
		       last >> 24 != WL_IPV4_LOOPBACK_NET;
	return address->word[0] || address->word[1] || address->word[2] ||
	       last > 1;
}

/* @room is what the IP header says follows it. */
static __always_inline enum wl_parse_result
wl_parse_udp(const __u8 *at, const __u8 *end, __u32 offset, __u32 room,
	     struct wl_headers *out)
{
	const struct wl_udp_header *udp = (const struct wl_udp_header *)at;
	__u32 length;

	if (at + sizeof(*udp) > end)
		return WL_PARSE_OTHER;

	length = __be16_to_cpu(udp->length);
	if (length < sizeof(*udp) || length > room)
		return WL_PARSE_OTHER;

	out->source_port = __be16_to_cpu(udp->source);
	out->destination_port = __be16_to_cpu(udp->destination);
	out->payload_offset = offset + sizeof(*udp);
	out->payload_length = length - sizeof(*udp);
	return WL_PARSE_UDP;
}

static __always_inline enum wl_parse_result
wl_parse_tcp(const __u8 *at, const __u8 *end, __u32 offset, __u32 room,
	     struct wl_headers *out)
{
	const struct wl_tcp_header *tcp = (const struct wl_tcp_header *)at;
	__u32 header;

	if (at + sizeof(*tcp) > end)
		return WL_PARSE_OTHER;

	header = (tcp->words >> 4) * sizeof(__u32);
	if (header < sizeof(*tcp) || header > room)
		return WL_PARSE_OTHER;

	out->source_port = __be16_to_cpu(tcp->source);
	out->destination_port = __be16_to_cpu(tcp->destination);
	out->seq = __be32_to_cpu(tcp->seq);
	out->ack = __be32_to_cpu(tcp->ack);
	out->payload_offset = offset + header;
	out->payload_length = room - header;
	return WL_PARSE_TCP;
}

/* What an IP header says of the bytes after it. */
struct wl_ip_payload {
	__u32 offset;
	__u32 room;
	__u8 protocol;
	__u8 is_later_fragment;
	__u8 has_more_fragments;
};

static __always_inline enum wl_parse_result
wl_parse_transport(const __u8 *at, const __u8 *end,
		   const struct wl_ip_payload *ip, struct wl_headers *out)
{
	if (!ip->is_later_fragment && !ip->has_more_fragments) {
		if (ip->protocol == WL_PROTO_UDP)
			return wl_parse_udp(at, end, ip->offset, ip->room, out);
		if (ip->protocol == WL_PROTO_TCP)
			return wl_parse_tcp(at, end, ip->offset, ip->room, out);
	}
	if (ip->protocol != WL_PROTO_UDP)
		return WL_PARSE_OTHER;
	if (!ip->has_more_fragments)
		return WL_PARSE_LAST_FRAGMENT;
	if (!ip->is_later_fragment &&
	    wl_parse_udp(at, end, ip->offset, ETH_MAX_MTU, out) == WL_PARSE_UDP)
		return WL_PARSE_FIRST_FRAGMENT;
	return WL_PARSE_OTHER;
}

static __always_inline enum wl_parse_result
wl_parse_ipv4(const __u8 *at, const __u8 *end, __u32 offset,
	      struct wl_headers *out)
{
	const struct wl_ipv4_header *ip = (const struct wl_ipv4_header *)at;
	struct wl_ip_payload payload;
	__u32 header, length, fragment;

	if (at + sizeof(*ip) > end)
		return WL_PARSE_OTHER;

	header = (ip->version_and_words & 0xf) * sizeof(__u32);
	length = __be16_to_cpu(ip->length);
	if (ip->version_and_words >> 4 != 4 || header < sizeof(*ip) ||
	    length < header)
		return WL_PARSE_OTHER;

	wl_address_from_ipv4(&out->source, ip->source);
	wl_address_from_ipv4(&out->destination, ip->destination);
	out->ip_id = __be16_to_cpu(ip->id);
	out->fragment_id = out->ip_id;

	fragment = __be16_to_cpu(ip->fragment);
	payload.offset = offset + header;
	payload.room = length - header;
	payload.protocol = ip->protocol;
	payload.is_later_fragment = !!(fragment & WL_IPV4_OFFSET_MASK);
	payload.has_more_fragments = !!(fragment & WL_IPV4_MORE_FRAGMENTS);
	return wl_parse_transport(at + header, end, &payload, out);
}

/* Of the extension headers, it knows only a fragment header that stands alone. */
static __always_inline enum wl_parse_result
wl_parse_ipv6(const __u8 *at, const __u8 *end, __u32 offset,
	      struct wl_headers *out)
{
	const struct wl_ipv6_header *ip = (const struct wl_ipv6_header *)at;
	const struct wl_fragment_header *extension;
	struct wl_ip_payload payload = {};
	__u32 fragment;

	if (at + sizeof(*ip) > end || at[0] >> 4 != 6)
		return WL_PARSE_OTHER;

	for (int i = 0; i < 4; i++) {
		out->source.word[i] = ip->source[i];
		out->destination.word[i] = ip->destination[i];
	}
	out->ip_id = 0;

	/* Such a packet would pass for IPv4 in a struct wl_address. */
	if (wl_address_is_ipv4(&out->source) ||
	    wl_address_is_ipv4(&out->destination))
		return WL_PARSE_OTHER;

	at += sizeof(*ip);
	payload.offset = offset + sizeof(*ip);
	payload.room = __be16_to_cpu(ip->length);
	payload.protocol = ip->protocol;
	if (payload.protocol != WL_PROTO_FRAGMENT)
		return wl_parse_transport(at, end, &payload, out);

	extension = (const struct wl_fragment_header *)at;
	if (at + sizeof(*extension) > end)
		return WL_PARSE_OTHER;

	fragment = __be16_to_cpu(extension->fragment);
	out->fragment_id = __be32_to_cpu(extension->id);
	payload.offset += sizeof(*extension);
	payload.protocol = extension->protocol;
	payload.is_later_fragment = !!(fragment & WL_IPV6_OFFSET_MASK);
	payload.has_more_fragments = !!(fragment & WL_IPV6_MORE_FRAGMENTS);
	if (!payload.is_later_fragment && !payload.has_more_fragments)
		return WL_PARSE_OTHER;
	return wl_parse_transport(at + sizeof(*extension), end, &payload, out);
}

/* Parses what follows an Ethernet header whose type field is @protocol. */
static __always_inline enum wl_parse_result
wl_parse_network(const __u8 *start, const __u8 *end, __u32 offset,
		 __be16 protocol, struct wl_headers *out)
{
	const struct wl_vlan_header *tag;

	out->vlan = 0;
	for (int i = 0; i < WL_MAX_VLAN_TAGS; i++) {
		if (protocol != __cpu_to_be16(ETH_P_8021Q) &&
		    protocol != __cpu_to_be16(ETH_P_8021AD))
			break;

		tag = (const struct wl_vlan_header *)(start + offset);
		if ((const __u8 *)(tag + 1) > end)
			return WL_PARSE_OTHER;

		out->vlan = wl_vlan_push(out->vlan, __be16_to_cpu(tag->tci) &
							    WL_VLAN_ID_MASK);
		protocol = tag->protocol;
		offset += sizeof(*tag);
	}

	out->ip_offset = offset;
	if (protocol == __cpu_to_be16(ETH_P_IP))
		return wl_parse_ipv4(start + offset, end, offset, out);
	if (protocol == __cpu_to_be16(ETH_P_IPV6))
		return wl_parse_ipv6(start + offset, end, offset, out);
	return WL_PARSE_OTHER;
}

/* Reads headers only, and nothing at or past @end. */
static __always_inline enum wl_parse_result
wl_parse_frame(const __u8 *start, const __u8 *end, struct wl_headers *out)
{
	if (start + ETH_HLEN > end)
		return WL_PARSE_OTHER;

	return wl_parse_network(start, end, ETH_HLEN,
				((const struct ethhdr *)start)->h_proto, out);
}

#endif
