/* SPDX-License-Identifier: GPL-2.0 */
/* What user space has claimed on this interface, and whether a packet is addressed to it. */
#ifndef WIRELAT_BPF_CLAIM_H
#define WIRELAT_BPF_CLAIM_H

#include "steering.h"

struct wl_claim claim SEC(".data.wl_claim") = {
	.version = WL_STEERING_VERSION,
};

static __always_inline int is_among(const struct wl_address *address,
				    const struct wl_address *list, __u32 count)
{
	for (__u32 i = 0; i < WL_MAX_ADDRESSES && i < count; i++)
		if (wl_address_equal(address, &list[i]))
			return 1;
	return 0;
}

/* Global, so that the verifier walks these loops once. */
__noinline int is_our_address(const struct wl_address *address)
{
	return address &&
	       is_among(address, claim.addresses, claim.address_count);
}

__noinline int is_broadcast(const struct wl_address *address)
{
	return address &&
	       is_among(address, claim.broadcasts, claim.broadcast_count);
}

static __always_inline int is_our_mac(const __u8 *mac)
{
	__u8 difference = 0;

	for (int i = 0; i < ETH_ALEN; i++)
		difference |= mac[i] ^ claim.mac[i];
	return !difference;
}

static __always_inline int is_our_group(const struct wl_address *address)
{
	return wl_address_is_multicast(address) &&
	       wl_address_equal(address, &claim.group);
}

/* With rxvlan offload, the NIC has already removed our tag. */
static __always_inline int is_our_vlan(const struct wl_headers *datagram)
{
	return !datagram->vlan || datagram->vlan == claim.vlan;
}

#endif
