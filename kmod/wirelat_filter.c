// SPDX-License-Identifier: GPL-2.0
/* Which frames the NIC takes, and to which queue: address filters and RSS. */

#include <linux/ethtool.h>

#include "wirelat.h"

/* After a reset the first filter holds the address from the NVM. */
void wirelat_filter_get_address(struct wirelat *wl, u8 *addr)
{
	put_unaligned_le32(wirelat_read(wl, WL_RAL(0)), addr);
	put_unaligned_le16(wirelat_read(wl, WL_RAH(0)), addr + 4);
}

static void wirelat_filter_set_address(struct wirelat *wl, int slot,
				       const u8 *addr)
{
	/* The read keeps a bridge from merging the writes; the NIC takes only
	 * 32 bits at a time.
	 */
	wirelat_write(wl, WL_RAL(slot), get_unaligned_le32(addr));
	wirelat_read(wl, WL_STATUS);
	wirelat_write(wl, WL_RAH(slot),
		      get_unaligned_le16(addr + 4) | WL_RAH_AV);
}

/* Returns whether every address has found a filter. */
static bool wirelat_filter_set_unicast(struct wirelat *wl)
{
	struct netdev_hw_addr *ha;
	int slot = 0;

	wirelat_filter_set_address(wl, slot++, wl->netdev->dev_addr);
	netdev_for_each_uc_addr(ha, wl->netdev) {
		if (slot == WL_RA_COUNT)
			return false;
		wirelat_filter_set_address(wl, slot++, ha->addr);
	}

	while (slot < WL_RA_COUNT)
		wirelat_write(wl, WL_RAH(slot++), 0);

	return true;
}

static void wirelat_filter_set_multicast(struct wirelat *wl)
{
	u32 table[WL_MTA_COUNT] = {};
	struct netdev_hw_addr *ha;

	netdev_for_each_mc_addr(ha, wl->netdev) {
		/* The hash is the last twelve bits on the wire. */
		u32 hash = ha->addr[4] >> 4 | ha->addr[5] << 4;

		table[hash / 32] |= BIT(hash % 32);
	}

	for (int i = 0; i < WL_MTA_COUNT; i++)
		wirelat_write(wl, WL_MTA(i), table[i]);
}

/* Returns the filters' part of RCTL. Needs the address list lock. */
u32 wirelat_filter_configure(struct wirelat *wl)
{
	unsigned int flags = wl->netdev->flags;
	u32 rctl = WL_RCTL_BAM;

	wirelat_filter_set_multicast(wl);
	if (!wirelat_filter_set_unicast(wl) || (flags & IFF_PROMISC))
		rctl |= WL_RCTL_UPE;
	if (flags & (IFF_PROMISC | IFF_ALLMULTI))
		rctl |= WL_RCTL_MPE;

	return rctl;
}

/* Spreads flows evenly over the queues, unless the user has set the table. */
void wirelat_rss_spread(struct wirelat *wl)
{
	if (netif_is_rxfh_configured(wl->netdev))
		return;

	for (int i = 0; i < WL_RSS_TABLE_LEN; i++)
		wl->rss_table[i] = ethtool_rxfh_indir_default(i,
							      wl->queue_count);
}

/* RSS stays on with one queue too, for the hash. */
void wirelat_rss_configure(struct wirelat *wl)
{
	for (int i = 0; i < WL_RSS_KEY_LEN; i += sizeof(u32))
		wirelat_write(wl, WL_RSSRK + i,
			      get_unaligned_le32(&wl->rss_key[i]));

	for (int i = 0; i < WL_RSS_TABLE_LEN; i += sizeof(u32))
		wirelat_write(wl, WL_RETA + i,
			      get_unaligned_le32(&wl->rss_table[i])
				      << WL_RETA_QUEUE_SHIFT);

	wirelat_write(wl, WL_MRQC,
		      WL_MRQC_RSS | WL_MRQC_IPV4 | WL_MRQC_TCP_IPV4 |
			      WL_MRQC_IPV6 | WL_MRQC_TCP_IPV6);
}
