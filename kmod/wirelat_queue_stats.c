// SPDX-License-Identifier: GPL-2.0
/* The netdev family's counters for each queue, where the kernel has them. */

#include <net/netdev_queues.h>

#include "wirelat.h"

static void wirelat_get_rx_stats(struct net_device *netdev, int index,
				 struct netdev_queue_stats_rx *stats)
{
	struct wirelat *wl = netdev_priv(netdev);
	u64 values[WIRELAT_RX_STATS];

	wirelat_stats_read_rx(&wl->queues[index].rx, values);
	stats->packets = values[WIRELAT_RX_PACKETS];
	stats->bytes = values[WIRELAT_RX_BYTES];
	stats->alloc_fail = values[WIRELAT_RX_ALLOC_FAILED] +
			    values[WIRELAT_RX_DROPPED];
	stats->csum_bad = values[WIRELAT_RX_CSUM_BAD];
}

static void wirelat_get_tx_stats(struct net_device *netdev, int index,
				 struct netdev_queue_stats_tx *stats)
{
	struct wirelat *wl = netdev_priv(netdev);
	u64 values[WIRELAT_TX_STATS];

	wirelat_stats_read_tx(&wl->queues[index].tx, values);
	stats->packets = values[WIRELAT_TX_PACKETS];
	stats->bytes = values[WIRELAT_TX_BYTES];
	stats->hw_gso_packets = values[WIRELAT_TX_TSO];
}

/* Only the last queue can be out of use. Its counters are then the base. */
static void wirelat_get_base_stats(struct net_device *netdev,
				   struct netdev_queue_stats_rx *rx,
				   struct netdev_queue_stats_tx *tx)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (wl->queue_count < WL_QUEUES) {
		wirelat_get_rx_stats(netdev, WL_QUEUES - 1, rx);
		wirelat_get_tx_stats(netdev, WL_QUEUES - 1, tx);
		return;
	}

	rx->packets = 0;
	rx->bytes = 0;
	rx->alloc_fail = 0;
	rx->csum_bad = 0;
	tx->packets = 0;
	tx->bytes = 0;
	tx->hw_gso_packets = 0;
}

const struct netdev_stat_ops wirelat_stat_ops = {
	.get_queue_stats_rx = wirelat_get_rx_stats,
	.get_queue_stats_tx = wirelat_get_tx_stats,
	.get_base_stats = wirelat_get_base_stats,
};
