// SPDX-License-Identifier: GPL-2.0
/* ethtool, and the counters that it shares with rtnetlink. */

#include <linux/ethtool.h>

#include "wirelat.h"

static const char *const wirelat_hw_stat_names[WIRELAT_HW_STATS] = {
	[WIRELAT_HW_CRC_ERRORS] = "crc_errors",
	[WIRELAT_HW_MISSED] = "missed",
	[WIRELAT_HW_MULTICAST] = "multicast",
	[WIRELAT_HW_OVERSIZE] = "oversize",
};

static const char *const wirelat_rx_stat_names[WIRELAT_RX_STATS] = {
	[WIRELAT_RX_PACKETS] = "packets",
	[WIRELAT_RX_BYTES] = "bytes",
	[WIRELAT_RX_ERRORS] = "errors",
	[WIRELAT_RX_DROPPED] = "dropped",
	[WIRELAT_RX_POLLS] = "polls",
	[WIRELAT_RX_STARVED] = "starved",
	[WIRELAT_RX_XDP_DROP] = "xdp_drop",
	[WIRELAT_RX_XDP_TX] = "xdp_tx",
	[WIRELAT_RX_XDP_REDIRECT] = "xdp_redirect",
	[WIRELAT_RX_XDP_ERRORS] = "xdp_errors",
};

static const char *const wirelat_tx_stat_names[WIRELAT_TX_STATS] = {
	[WIRELAT_TX_PACKETS] = "packets",
	[WIRELAT_TX_BYTES] = "bytes",
	[WIRELAT_TX_DROPPED] = "dropped",
	[WIRELAT_TX_DOORBELLS] = "doorbells",
	[WIRELAT_TX_XDP_XMIT] = "xdp_xmit",
	[WIRELAT_TX_XSK] = "xsk",
};

/* Every counter, in the order of ethtool -S. */
struct wirelat_stats {
	u64 hw[WIRELAT_HW_STATS];
	struct {
		u64 rx[WIRELAT_RX_STATS];
		u64 tx[WIRELAT_TX_STATS];
	} queues[WIRELAT_QUEUES];
};

static void wirelat_read_ring_stats(const struct u64_stats_sync *syncp,
				    const u64_stats_t *stats, int count,
				    u64 *values)
{
	unsigned int start;

	do {
		start = u64_stats_fetch_begin(syncp);
		for (int i = 0; i < count; i++)
			values[i] = u64_stats_read(&stats[i]);
	} while (u64_stats_fetch_retry(syncp, start));
}

static void wirelat_read_stats(struct wirelat *wl, struct wirelat_stats *stats)
{
	spin_lock_bh(&wl->hw_stats_lock);
	memcpy(stats->hw, wl->hw_stats, sizeof(stats->hw));
	spin_unlock_bh(&wl->hw_stats_lock);

	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		struct wirelat_queue *q = &wl->queues[i];

		wirelat_read_ring_stats(&q->rx.syncp, q->rx.stats,
					WIRELAT_RX_STATS, stats->queues[i].rx);
		wirelat_read_ring_stats(&q->tx.syncp, q->tx.stats,
					WIRELAT_TX_STATS, stats->queues[i].tx);
	}
}

void wirelat_get_stats64(struct net_device *netdev,
			 struct rtnl_link_stats64 *stats)
{
	struct wirelat_stats all;

	wirelat_read_stats(netdev_priv(netdev), &all);

	stats->multicast = all.hw[WIRELAT_HW_MULTICAST];
	stats->rx_missed_errors = all.hw[WIRELAT_HW_MISSED];
	stats->rx_crc_errors = all.hw[WIRELAT_HW_CRC_ERRORS];
	stats->rx_length_errors = all.hw[WIRELAT_HW_OVERSIZE];
	stats->rx_errors = stats->rx_crc_errors + stats->rx_length_errors;

	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		const u64 *rx = all.queues[i].rx, *tx = all.queues[i].tx;

		stats->rx_packets += rx[WIRELAT_RX_PACKETS];
		stats->rx_bytes += rx[WIRELAT_RX_BYTES];
		stats->rx_errors += rx[WIRELAT_RX_ERRORS];
		stats->rx_dropped += rx[WIRELAT_RX_DROPPED];
		stats->tx_packets += tx[WIRELAT_TX_PACKETS];
		stats->tx_bytes += tx[WIRELAT_TX_BYTES];
		stats->tx_dropped += tx[WIRELAT_TX_DROPPED];
	}
}

static int wirelat_get_sset_count(struct net_device *netdev, int sset)
{
	if (sset != ETH_SS_STATS)
		return -EOPNOTSUPP;

	return sizeof(struct wirelat_stats) / sizeof(u64);
}

static void wirelat_get_strings(struct net_device *netdev, u32 sset, u8 *data)
{
	if (sset != ETH_SS_STATS)
		return;

	for (int i = 0; i < WIRELAT_HW_STATS; i++)
		ethtool_sprintf(&data, "rx_%s", wirelat_hw_stat_names[i]);

	for (int queue = 0; queue < WIRELAT_QUEUES; queue++) {
		for (int i = 0; i < WIRELAT_RX_STATS; i++)
			ethtool_sprintf(&data, "rx%d_%s", queue,
					wirelat_rx_stat_names[i]);
		for (int i = 0; i < WIRELAT_TX_STATS; i++)
			ethtool_sprintf(&data, "tx%d_%s", queue,
					wirelat_tx_stat_names[i]);
	}
}

static void wirelat_get_ethtool_stats(struct net_device *netdev,
				      struct ethtool_stats *request, u64 *data)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (wl->running)
		wirelat_hw_collect_stats(wl);
	wirelat_read_stats(wl, (struct wirelat_stats *)data);
}

static void wirelat_get_channels(struct net_device *netdev,
				 struct ethtool_channels *channels)
{
	channels->max_combined = WIRELAT_QUEUES;
	channels->combined_count = WIRELAT_QUEUES;
	channels->max_other = 1;
	channels->other_count = 1;
}

static void wirelat_get_ringparam(struct net_device *netdev,
				  struct ethtool_ringparam *ring,
				  struct kernel_ethtool_ringparam *kernel_ring,
				  struct netlink_ext_ack *extack)
{
	ring->rx_max_pending = WIRELAT_RX_DESCS;
	ring->rx_pending = WIRELAT_RX_DESCS;
	ring->tx_max_pending = WIRELAT_TX_DESCS;
	ring->tx_pending = WIRELAT_TX_DESCS;
}

static int wirelat_nway_reset(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);

	return wl->running ? wirelat_link_negotiate(wl) : -ENETDOWN;
}

/* The core answers for drvinfo, from the PCI device and its driver. */
const struct ethtool_ops wirelat_ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.nway_reset = wirelat_nway_reset,
	.get_channels = wirelat_get_channels,
	.get_ringparam = wirelat_get_ringparam,
	.get_sset_count = wirelat_get_sset_count,
	.get_strings = wirelat_get_strings,
	.get_ethtool_stats = wirelat_get_ethtool_stats,
	.get_ts_info = ethtool_op_get_ts_info,
};
