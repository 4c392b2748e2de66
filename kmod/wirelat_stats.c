// SPDX-License-Identifier: GPL-2.0
/* Counters, for rtnetlink and ethtool. They last as long as the interface. */

#include <linux/ethtool.h>

#include "wirelat.h"

static const struct {
	const char *name;
	u32 reg;
} wirelat_hw_counters[WIRELAT_HW_STATS] = {
	[WIRELAT_HW_CRC_ERRORS] = { "rx_crc_errors", WL_CRCERRS },
	[WIRELAT_HW_ALIGN_ERRORS] = { "rx_align_errors", WL_ALGNERRC },
	[WIRELAT_HW_MISSED] = { "rx_missed", WL_MPC },
	[WIRELAT_HW_NO_BUFFER] = { "rx_no_buffer", WL_RNBC },
	[WIRELAT_HW_MULTICAST] = { "rx_multicast", WL_MPRC },
	[WIRELAT_HW_OVERSIZE] = { "rx_oversize", WL_ROC },
	[WIRELAT_HW_RX_XON] = { "rx_xon", WL_XONRXC },
	[WIRELAT_HW_RX_XOFF] = { "rx_xoff", WL_XOFFRXC },
	[WIRELAT_HW_TX_XON] = { "tx_xon", WL_XONTXC },
	[WIRELAT_HW_TX_XOFF] = { "tx_xoff", WL_XOFFTXC },
	[WIRELAT_HW_COLLISIONS] = { "tx_collisions", WL_COLC },
	[WIRELAT_HW_LATE_COLLISIONS] = { "tx_late_collisions", WL_LATECOL },
	[WIRELAT_HW_EXCESS_COLLISIONS] = { "tx_excess_collisions", WL_ECOL },
};

static const char *const wirelat_rx_stat_names[WIRELAT_RX_STATS] = {
	[WIRELAT_RX_PACKETS] = "packets",
	[WIRELAT_RX_BYTES] = "bytes",
	[WIRELAT_RX_ERRORS] = "errors",
	[WIRELAT_RX_DROPPED] = "dropped",
	[WIRELAT_RX_CSUM_BAD] = "csum_bad",
	[WIRELAT_RX_POLLS] = "polls",
	[WIRELAT_RX_ALLOC_FAILED] = "alloc_failed",
	[WIRELAT_RX_STARVED] = "starved",
	[WIRELAT_RX_XDP_DROP] = "xdp_drop",
	[WIRELAT_RX_XDP_TX] = "xdp_tx",
	[WIRELAT_RX_XDP_REDIRECT] = "xdp_redirect",
	[WIRELAT_RX_XDP_ERRORS] = "xdp_errors",
	[WIRELAT_RX_XSK] = "xsk",
};

static const char *const wirelat_tx_stat_names[WIRELAT_TX_STATS] = {
	[WIRELAT_TX_PACKETS] = "packets", [WIRELAT_TX_BYTES] = "bytes",
	[WIRELAT_TX_DROPPED] = "dropped", [WIRELAT_TX_DOORBELLS] = "doorbells",
	[WIRELAT_TX_TSO] = "tso",	  [WIRELAT_TX_XDP_XMIT] = "xdp_xmit",
	[WIRELAT_TX_XSK] = "xsk",
};

/* Every counter, in the order of ethtool -S. */
struct wirelat_stats {
	u64 resets;
	u64 hw[WIRELAT_HW_STATS];
	struct {
		u64 rx[WIRELAT_RX_STATS];
		u64 tx[WIRELAT_TX_STATS];
	} queues[WL_QUEUES];
};

/* The MAC's counters are cleared by reading, and by a reset. */
void wirelat_stats_collect(struct wirelat *wl)
{
	spin_lock_bh(&wl->hw_stats_lock);
	for (int i = 0; i < WIRELAT_HW_STATS; i++) {
		u32 count = wirelat_read(wl, wirelat_hw_counters[i].reg);

		/* A NIC that is gone reads as all ones. */
		if (count != U32_MAX)
			wl->hw_stats[i] += count;
	}
	spin_unlock_bh(&wl->hw_stats_lock);
}

static void wirelat_stats_read_hw(struct wirelat *wl, u64 *values)
{
	spin_lock_bh(&wl->hw_stats_lock);
	memcpy(values, wl->hw_stats, sizeof(wl->hw_stats));
	spin_unlock_bh(&wl->hw_stats_lock);
}

static void wirelat_stats_read_ring(const struct u64_stats_sync *syncp,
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

void wirelat_stats_read_rx(const struct wirelat_rx *rx, u64 *values)
{
	wirelat_stats_read_ring(&rx->syncp, rx->stats, WIRELAT_RX_STATS,
				values);
}

void wirelat_stats_read_tx(const struct wirelat_tx *tx, u64 *values)
{
	wirelat_stats_read_ring(&tx->syncp, tx->stats, WIRELAT_TX_STATS,
				values);
}

void wirelat_get_stats64(struct net_device *netdev,
			 struct rtnl_link_stats64 *stats)
{
	u64 hw[WIRELAT_HW_STATS], rx[WIRELAT_RX_STATS], tx[WIRELAT_TX_STATS];
	struct wirelat *wl = netdev_priv(netdev);

	wirelat_stats_read_hw(wl, hw);
	stats->multicast = hw[WIRELAT_HW_MULTICAST];
	stats->collisions = hw[WIRELAT_HW_COLLISIONS];
	stats->rx_missed_errors = hw[WIRELAT_HW_MISSED];
	stats->rx_crc_errors = hw[WIRELAT_HW_CRC_ERRORS];
	stats->rx_frame_errors = hw[WIRELAT_HW_ALIGN_ERRORS];
	stats->rx_length_errors = hw[WIRELAT_HW_OVERSIZE];
	stats->rx_errors = stats->rx_crc_errors + stats->rx_frame_errors +
			   stats->rx_length_errors;
	stats->tx_aborted_errors = hw[WIRELAT_HW_EXCESS_COLLISIONS];
	stats->tx_window_errors = hw[WIRELAT_HW_LATE_COLLISIONS];
	stats->tx_errors = stats->tx_aborted_errors + stats->tx_window_errors;

	for (int i = 0; i < WL_QUEUES; i++) {
		wirelat_stats_read_rx(&wl->queues[i].rx, rx);
		stats->rx_packets += rx[WIRELAT_RX_PACKETS];
		stats->rx_bytes += rx[WIRELAT_RX_BYTES];
		stats->rx_errors += rx[WIRELAT_RX_ERRORS];
		stats->rx_dropped += rx[WIRELAT_RX_DROPPED];

		wirelat_stats_read_tx(&wl->queues[i].tx, tx);
		stats->tx_packets += tx[WIRELAT_TX_PACKETS];
		stats->tx_bytes += tx[WIRELAT_TX_BYTES];
		stats->tx_dropped += tx[WIRELAT_TX_DROPPED];
	}
}

int wirelat_stats_count(void)
{
	return sizeof(struct wirelat_stats) / sizeof(u64);
}

void wirelat_stats_names(u8 *data)
{
	ethtool_puts(&data, "resets");
	for (int i = 0; i < WIRELAT_HW_STATS; i++)
		ethtool_puts(&data, wirelat_hw_counters[i].name);

	for (int queue = 0; queue < WL_QUEUES; queue++) {
		for (int i = 0; i < WIRELAT_RX_STATS; i++)
			ethtool_sprintf(&data, "rx%d_%s", queue,
					wirelat_rx_stat_names[i]);
		for (int i = 0; i < WIRELAT_TX_STATS; i++)
			ethtool_sprintf(&data, "tx%d_%s", queue,
					wirelat_tx_stat_names[i]);
	}
}

void wirelat_get_ethtool_stats(struct net_device *netdev,
			       struct ethtool_stats *request, u64 *data)
{
	struct wirelat_stats *stats = (struct wirelat_stats *)data;
	struct wirelat *wl = netdev_priv(netdev);

	if (wl->running)
		wirelat_stats_collect(wl);

	stats->resets = wl->resets;
	wirelat_stats_read_hw(wl, stats->hw);
	for (int i = 0; i < WL_QUEUES; i++) {
		wirelat_stats_read_rx(&wl->queues[i].rx, stats->queues[i].rx);
		wirelat_stats_read_tx(&wl->queues[i].tx, stats->queues[i].tx);
	}
}

void wirelat_get_pause_stats(struct net_device *netdev,
			     struct ethtool_pause_stats *stats)
{
	u64 hw[WIRELAT_HW_STATS];

	wirelat_stats_read_hw(netdev_priv(netdev), hw);
	stats->rx_pause_frames = hw[WIRELAT_HW_RX_XON] + hw[WIRELAT_HW_RX_XOFF];
	stats->tx_pause_frames = hw[WIRELAT_HW_TX_XON] + hw[WIRELAT_HW_TX_XOFF];
}
