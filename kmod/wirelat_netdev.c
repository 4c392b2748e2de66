// SPDX-License-Identifier: GPL-2.0
/* The interface's life cycle.
 *
 * Opening takes every resource. Starting and stopping only move buffers in and
 * out of the rings, so a restart cannot fail, and leaves the carrier alone.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "wirelat.h"

#define WIRELAT_TX_TIMEOUT (5 * HZ)

static void wirelat_set_rx_mode(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (wl->running)
		wirelat_hw_enable_rx(wl);
}

/* The MAC must be fresh from a reset, as probing and stopping leave it. */
void wirelat_start(struct wirelat *wl)
{
	wirelat_hw_configure(wl);
	wirelat_irq_configure(wl);

	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		wirelat_tx_start(&wl->queues[i]);
		wirelat_rx_start(&wl->queues[i]);
	}

	netif_addr_lock_bh(wl->netdev);
	WRITE_ONCE(wl->running, true);
	wirelat_hw_enable_rx(wl);
	netif_addr_unlock_bh(wl->netdev);

	wirelat_link_start(wl);
}

void wirelat_stop(struct wirelat *wl)
{
	/* From here on, a change of filters cannot enable the receiver. */
	netif_addr_lock_bh(wl->netdev);
	WRITE_ONCE(wl->running, false);
	netif_addr_unlock_bh(wl->netdev);

	wirelat_link_stop(wl);
	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		wirelat_rx_stop(&wl->queues[i]);
		wirelat_tx_stop(&wl->queues[i]);
	}

	wirelat_hw_collect_stats(wl);
	wirelat_hw_reset(wl);

	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		wirelat_tx_drain(&wl->queues[i]);
		wirelat_rx_drain(&wl->queues[i]);
	}
}

static void wirelat_free_queues(struct wirelat *wl, int count)
{
	while (count--) {
		wirelat_tx_free(&wl->queues[count]);
		wirelat_rx_free(&wl->queues[count]);
	}
}

static int wirelat_alloc_queues(struct wirelat *wl)
{
	int i, err;

	for (i = 0; i < WIRELAT_QUEUES; i++) {
		err = wirelat_rx_alloc(&wl->queues[i]);
		if (err)
			goto err_free_queues;

		err = wirelat_tx_alloc(&wl->queues[i]);
		if (err)
			goto err_free_rx;
	}

	return 0;

err_free_rx:
	wirelat_rx_free(&wl->queues[i]);
err_free_queues:
	wirelat_free_queues(wl, i);
	return err;
}

static int wirelat_open(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);
	int err;

	err = wirelat_alloc_queues(wl);
	if (err)
		return err;

	err = wirelat_irq_request(wl);
	if (err)
		goto err_free_queues;

	wirelat_start(wl);

	err = wirelat_link_bring_up(wl);
	if (err)
		goto err_stop;

	return 0;

err_stop:
	wirelat_stop(wl);
	netif_carrier_off(netdev);
	wirelat_irq_free(wl);
err_free_queues:
	wirelat_free_queues(wl, WIRELAT_QUEUES);
	return err;
}

static int wirelat_close(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);

	wirelat_stop(wl);
	netif_carrier_off(netdev);
	wirelat_irq_free(wl);
	wirelat_free_queues(wl, WIRELAT_QUEUES);

	return 0;
}

static void wirelat_reset_work(struct work_struct *work)
{
	struct wirelat *wl = container_of(work, struct wirelat, reset_work);

	rtnl_lock();
	if (wl->running) {
		wirelat_stop(wl);
		wirelat_start(wl);
	}
	rtnl_unlock();
}

static void wirelat_tx_timeout(struct net_device *netdev, unsigned int queue)
{
	struct wirelat *wl = netdev_priv(netdev);
	void __iomem *regs = wl->queues[queue].tx.regs;

	netdev_err(netdev, "TX queue %u hangs at head %u, tail %u; resetting\n",
		   queue, readl(regs + WL_RING_HEAD),
		   readl(regs + WL_RING_TAIL));
	schedule_work(&wl->reset_work);
}

static const struct net_device_ops wirelat_netdev_ops = {
	.ndo_open = wirelat_open,
	.ndo_stop = wirelat_close,
	.ndo_start_xmit = wirelat_start_xmit,
	.ndo_tx_timeout = wirelat_tx_timeout,
	.ndo_set_rx_mode = wirelat_set_rx_mode,
	.ndo_set_mac_address = eth_mac_addr,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_get_stats64 = wirelat_get_stats64,
	.ndo_bpf = wirelat_bpf,
	.ndo_xdp_xmit = wirelat_xdp_xmit,
	.ndo_xsk_wakeup = wirelat_xsk_wakeup,
};

void wirelat_netdev_init(struct wirelat *wl)
{
	struct net_device *netdev = wl->netdev;

	netdev->netdev_ops = &wirelat_netdev_ops;
	netdev->ethtool_ops = &wirelat_ethtool_ops;
	netdev->watchdog_timeo = WIRELAT_TX_TIMEOUT;
	netdev->features = NETIF_F_HIGHDMA;
	netdev->max_mtu = ETH_DATA_LEN;
	wirelat_set_xdp_features(netdev);

	spin_lock_init(&wl->hw_stats_lock);
	INIT_WORK(&wl->reset_work, wirelat_reset_work);
	wirelat_link_init(wl);

	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		struct wirelat_queue *q = &wl->queues[i];

		q->wl = wl;
		q->index = i;
		wirelat_rx_init(q);
		wirelat_tx_init(q);
	}
}
