// SPDX-License-Identifier: GPL-2.0
/* ethtool's settings. */

#include <linux/ethtool.h>
#include <linux/mii.h>

#include "wirelat.h"

#define WIRELAT_MAX_USECS (WL_ITR_MAX * WL_ITR_UNIT_NS / NSEC_PER_USEC)

#define WIRELAT_PRIV_SHARED_VECTORS BIT(0)

static const char wirelat_priv_flags[][ETH_GSTRING_LEN] = {
	"shared-vectors",
};

static void wirelat_show_modes(unsigned long *modes, u16 advertise,
			       bool gigabit)
{
	mii_adv_mod_linkmode_adv_t(modes, advertise);
	linkmode_mod_bit(ETHTOOL_LINK_MODE_1000baseT_Full_BIT, modes, gigabit);
	linkmode_set_bit(ETHTOOL_LINK_MODE_Autoneg_BIT, modes);
}

static int wirelat_get_link_ksettings(struct net_device *netdev,
				      struct ethtool_link_ksettings *settings)
{
	struct wirelat *wl = netdev_priv(netdev);
	const struct wirelat_link *link = &wl->link;
	const struct wirelat_link_request *request = &link->request;
	u16 partner = READ_ONCE(link->partner);

	wirelat_show_modes(settings->link_modes.supported,
			   ADVERTISE_ALL | ADVERTISE_PAUSE_CAP |
				   ADVERTISE_PAUSE_ASYM,
			   true);
	ethtool_link_ksettings_add_link_mode(settings, supported, TP);
	if (request->autoneg)
		wirelat_show_modes(settings->link_modes.advertising,
				   wirelat_phy_advertisement(request),
				   request->advertise_1000);
	if (partner)
		wirelat_show_modes(settings->link_modes.lp_advertising, partner,
				   READ_ONCE(link->partner_1000) &
					   LPA_1000FULL);

	settings->base.port = PORT_TP;
	settings->base.autoneg = request->autoneg ? AUTONEG_ENABLE :
						    AUTONEG_DISABLE;
	settings->base.speed = request->autoneg ? READ_ONCE(link->speed) :
						  request->speed;
	settings->base.duplex = request->autoneg ? READ_ONCE(link->duplex) :
						   request->duplex;

	return 0;
}

/* This call has no extack, so its refusals explain themselves in the log. */
static int wirelat_set_link_ksettings(struct net_device *netdev,
				      const struct ethtool_link_ksettings *cmd)
{
	struct wirelat *wl = netdev_priv(netdev);
	struct wirelat_link_request request = wl->link.request;
	u32 modes;

	if (cmd->base.port != PORT_TP || cmd->base.eth_tp_mdix_ctrl)
		return -EOPNOTSUPP;

	ethtool_convert_link_mode_to_legacy_u32(&modes,
						cmd->link_modes.advertising);
	request.autoneg = cmd->base.autoneg == AUTONEG_ENABLE;
	if (request.autoneg) {
		request.advertise = ethtool_adv_to_mii_adv_t(modes) &
				    ADVERTISE_ALL;
		request.advertise_1000 = ethtool_adv_to_mii_ctrl1000_t(modes) &
					 ADVERTISE_1000FULL;
		if (!request.advertise && !request.advertise_1000) {
			netdev_warn(netdev, "no supported mode to advertise\n");
			return -EINVAL;
		}
	} else {
		request.speed = cmd->base.speed;
		request.duplex = cmd->base.duplex;
		if ((request.speed != SPEED_10 && request.speed != SPEED_100) ||
		    request.duplex == DUPLEX_UNKNOWN) {
			netdev_warn(netdev, "can force only 10 or 100 Mb/s\n");
			return -EINVAL;
		}
	}

	return wirelat_link_change(wl, &request);
}

static int wirelat_nway_reset(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (!netif_running(netdev))
		return -ENETDOWN;

	if (!wl->link.request.autoneg)
		return -EINVAL;

	return wirelat_link_change(wl, &wl->link.request);
}

static void wirelat_get_pauseparam(struct net_device *netdev,
				   struct ethtool_pauseparam *pause)
{
	struct wirelat *wl = netdev_priv(netdev);

	pause->autoneg = wl->link.request.pause_autoneg;
	pause->rx_pause = !!(wl->link.request.pause & FLOW_CTRL_RX);
	pause->tx_pause = !!(wl->link.request.pause & FLOW_CTRL_TX);
}

static int wirelat_set_pauseparam(struct net_device *netdev,
				  struct ethtool_pauseparam *pause)
{
	struct wirelat *wl = netdev_priv(netdev);
	struct wirelat_link_request request = wl->link.request;

	request.pause_autoneg = pause->autoneg;
	request.pause = (pause->rx_pause ? FLOW_CTRL_RX : 0) |
			(pause->tx_pause ? FLOW_CTRL_TX : 0);

	return wirelat_link_change(wl, &request);
}

static void wirelat_get_ringparam(struct net_device *netdev,
				  struct ethtool_ringparam *ring,
				  struct kernel_ethtool_ringparam *kernel_ring,
				  struct netlink_ext_ack *extack)
{
	struct wirelat *wl = netdev_priv(netdev);

	ring->rx_max_pending = WIRELAT_MAX_DESCS;
	ring->tx_max_pending = WIRELAT_MAX_DESCS;
	ring->rx_pending = wl->rx_descs;
	ring->tx_pending = wl->tx_descs;
}

static u32 wirelat_ring_size(u32 wanted, u32 least)
{
	return roundup_pow_of_two(max(wanted, least));
}

static int wirelat_set_ringparam(struct net_device *netdev,
				 struct ethtool_ringparam *ring,
				 struct kernel_ethtool_ringparam *kernel_ring,
				 struct netlink_ext_ack *extack)
{
	u32 rx = wirelat_ring_size(ring->rx_pending, WIRELAT_MIN_RX_DESCS);
	u32 tx = wirelat_ring_size(ring->tx_pending, WIRELAT_MIN_TX_DESCS);
	struct wirelat *wl = netdev_priv(netdev);

	if (rx != ring->rx_pending || tx != ring->tx_pending)
		NL_SET_ERR_MSG_MOD(extack, "ring sizes were rounded up");

	if (rx == wl->rx_descs && tx == wl->tx_descs)
		return 0;

	wirelat_stop(wl);
	wl->rx_descs = rx;
	wl->tx_descs = tx;
	wirelat_start(wl);

	return 0;
}

static void wirelat_get_channels(struct net_device *netdev,
				 struct ethtool_channels *channels)
{
	struct wirelat *wl = netdev_priv(netdev);

	channels->max_combined = wl->max_queues;
	channels->combined_count = wl->queue_count;
	channels->max_other = wl->pdev->msix_enabled;
	channels->other_count = wl->pdev->msix_enabled;
}

/* The core refuses to take a queue from a socket or from the user's RSS table. */
static int wirelat_set_channels(struct net_device *netdev,
				struct ethtool_channels *channels)
{
	struct wirelat *wl = netdev_priv(netdev);
	u32 count = channels->combined_count;
	int err;

	if (channels->other_count != wl->pdev->msix_enabled)
		return -EINVAL;

	wirelat_stop(wl);
	err = netif_set_real_num_queues(netdev, count, count);
	if (!err) {
		WRITE_ONCE(wl->queue_count, count);
		wirelat_rss_spread(wl);
	}
	wirelat_start(wl);

	return err;
}

static int wirelat_get_coalesce(struct net_device *netdev,
				struct ethtool_coalesce *coalesce,
				struct kernel_ethtool_coalesce *kernel_coalesce,
				struct netlink_ext_ack *extack)
{
	struct wirelat *wl = netdev_priv(netdev);

	coalesce->rx_coalesce_usecs = wl->rx_usecs;
	coalesce->tx_coalesce_usecs = wirelat_shares_vectors(wl) ? 0 :
								   wl->tx_usecs;

	return 0;
}

static int wirelat_set_coalesce(struct net_device *netdev,
				struct ethtool_coalesce *coalesce,
				struct kernel_ethtool_coalesce *kernel_coalesce,
				struct netlink_ext_ack *extack)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (coalesce->rx_coalesce_usecs > WIRELAT_MAX_USECS ||
	    coalesce->tx_coalesce_usecs > WIRELAT_MAX_USECS) {
		NL_SET_ERR_MSG_MOD(extack,
				   "the NIC can wait at most 16776 usecs");
		return -ERANGE;
	}

	if (!wirelat_shares_vectors(wl)) {
		wl->tx_usecs = coalesce->tx_coalesce_usecs;
	} else if (coalesce->tx_coalesce_usecs) {
		NL_SET_ERR_MSG_MOD(extack,
				   "TX shares the RX vector; set rx-usecs");
		return -EINVAL;
	}

	wl->rx_usecs = coalesce->rx_coalesce_usecs;
	if (wl->running)
		wirelat_irq_throttle(wl);

	return 0;
}

static int wirelat_get_rxnfc(struct net_device *netdev,
			     struct ethtool_rxnfc *info, u32 *rules)
{
	struct wirelat *wl = netdev_priv(netdev);

	switch (info->cmd) {
	case ETHTOOL_GRXRINGS:
		info->data = wl->queue_count;
		return 0;
	case ETHTOOL_GRXFH:
		/* The NIC cannot hash UDP ports. */
		info->data = info->flow_type == ETHER_FLOW ?
				     0 :
				     RXH_IP_SRC | RXH_IP_DST;
		if (info->flow_type == TCP_V4_FLOW ||
		    info->flow_type == TCP_V6_FLOW)
			info->data |= RXH_L4_B_0_1 | RXH_L4_B_2_3;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

static u32 wirelat_get_rxfh_key_size(struct net_device *netdev)
{
	return WL_RSS_KEY_LEN;
}

static u32 wirelat_get_rxfh_indir_size(struct net_device *netdev)
{
	return WL_RSS_TABLE_LEN;
}

int wirelat_get_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh)
{
	struct wirelat *wl = netdev_priv(netdev);

	rxfh->hfunc = ETH_RSS_HASH_TOP;
	if (rxfh->key)
		memcpy(rxfh->key, wl->rss_key, sizeof(wl->rss_key));
	for (int i = 0; rxfh->indir && i < WL_RSS_TABLE_LEN; i++)
		rxfh->indir[i] = wl->rss_table[i];

	return 0;
}

int wirelat_set_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh,
		     struct netlink_ext_ack *extack)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (rxfh->hfunc != ETH_RSS_HASH_NO_CHANGE &&
	    rxfh->hfunc != ETH_RSS_HASH_TOP) {
		NL_SET_ERR_MSG_MOD(extack,
				   "the NIC knows only the Toeplitz hash");
		return -EOPNOTSUPP;
	}

	if (rxfh->key)
		memcpy(wl->rss_key, rxfh->key, sizeof(wl->rss_key));
	for (int i = 0; rxfh->indir && i < WL_RSS_TABLE_LEN; i++)
		wl->rss_table[i] = rxfh->indir[i];
	if (wl->running)
		wirelat_rss_configure(wl);

	return 0;
}

static u32 wirelat_get_priv_flags(struct net_device *netdev)
{
	return wirelat_shares_vectors(netdev_priv(netdev)) ?
		       WIRELAT_PRIV_SHARED_VECTORS :
		       0;
}

static int wirelat_set_priv_flags(struct net_device *netdev, u32 flags)
{
	bool shared = flags & WIRELAT_PRIV_SHARED_VECTORS;
	struct wirelat *wl = netdev_priv(netdev);

	if (shared == wirelat_shares_vectors(wl))
		return 0;

	if (!wl->pdev->msix_enabled) {
		netdev_warn(netdev, "separate vectors need MSI-X\n");
		return -EOPNOTSUPP;
	}

	wirelat_stop(wl);
	wl->shared_vectors = shared;
	wirelat_start(wl);

	return 0;
}

static int wirelat_get_sset_count(struct net_device *netdev, int sset)
{
	switch (sset) {
	case ETH_SS_STATS:
		return wirelat_stats_count();
	case ETH_SS_PRIV_FLAGS:
		return ARRAY_SIZE(wirelat_priv_flags);
	default:
		return -EOPNOTSUPP;
	}
}

static void wirelat_get_strings(struct net_device *netdev, u32 sset, u8 *data)
{
	if (sset == ETH_SS_STATS)
		wirelat_stats_names(data);
	else if (sset == ETH_SS_PRIV_FLAGS)
		memcpy(data, wirelat_priv_flags, sizeof(wirelat_priv_flags));
}

/* The core answers for drvinfo, from the PCI device and its driver. */
const struct ethtool_ops wirelat_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_USECS,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = wirelat_get_link_ksettings,
	.set_link_ksettings = wirelat_set_link_ksettings,
	.nway_reset = wirelat_nway_reset,
	.get_pauseparam = wirelat_get_pauseparam,
	.set_pauseparam = wirelat_set_pauseparam,
	.get_pause_stats = wirelat_get_pause_stats,
	.get_ringparam = wirelat_get_ringparam,
	.set_ringparam = wirelat_set_ringparam,
	.get_channels = wirelat_get_channels,
	.set_channels = wirelat_set_channels,
	.get_coalesce = wirelat_get_coalesce,
	.set_coalesce = wirelat_set_coalesce,
	.get_rxnfc = wirelat_get_rxnfc,
	.get_rxfh_key_size = wirelat_get_rxfh_key_size,
	.get_rxfh_indir_size = wirelat_get_rxfh_indir_size,
	.get_rxfh = wirelat_get_rxfh_op,
	.set_rxfh = wirelat_set_rxfh_op,
	.get_priv_flags = wirelat_get_priv_flags,
	.set_priv_flags = wirelat_set_priv_flags,
	.get_sset_count = wirelat_get_sset_count,
	.get_strings = wirelat_get_strings,
	.get_ethtool_stats = wirelat_get_ethtool_stats,
	.get_ts_info = ethtool_op_get_ts_info,
};
