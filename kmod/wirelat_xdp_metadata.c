// SPDX-License-Identifier: GPL-2.0
/* What a device-bound XDP program can ask about its frame, where the kernel
 * lets it. A VLAN tag is always in the frame itself.
 */

#include "wirelat_rx.h"

static int wirelat_xdp_rx_hash(const struct xdp_md *ctx, u32 *hash,
			       enum xdp_rss_hash_type *type)
{
	static const enum xdp_rss_hash_type types[] = {
		[WL_RSS_TCP_IPV4] = XDP_RSS_TYPE_L4_IPV4_TCP,
		[WL_RSS_IPV4] = XDP_RSS_TYPE_L3_IPV4,
		[WL_RSS_TCP_IPV6] = XDP_RSS_TYPE_L4_IPV6_TCP,
		[WL_RSS_IPV6_EX] = XDP_RSS_TYPE_L3_IPV6_EX,
		[WL_RSS_IPV6] = XDP_RSS_TYPE_L3_IPV6,
	};
	const struct xdp_rxq_info *rxq = ((const struct xdp_buff *)ctx)->rxq;
	struct wirelat *wl = netdev_priv(rxq->dev);
	const union wirelat_rx_desc *desc;
	u32 found;

	/* Such a program runs only inside the poll, so this costs others nothing. */
	desc = wirelat_rx_current(&wl->queues[rxq->queue_index].rx);
	found = wirelat_rx_hash_type(desc);
	if (found == WL_RSS_NONE || found >= ARRAY_SIZE(types) ||
	    !(rxq->dev->features & NETIF_F_RXHASH))
		return -ENODATA;

	*hash = le32_to_cpu(desc->done.rss_hash);
	*type = types[found];

	return 0;
}

const struct xdp_metadata_ops wirelat_xdp_metadata_ops = {
	.xmo_rx_hash = wirelat_xdp_rx_hash,
};
