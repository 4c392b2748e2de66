// SPDX-License-Identifier: GPL-2.0
/* The interface's life cycle.
 *
 * Probing and opening take every resource. Starting and stopping only move
 * buffers in and out of the rings, and leave the carrier alone. So a setting is
 * checked, then changed between a stop and a start, and nothing fails halfway.
 */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "wirelat.h"

#define WIRELAT_TX_TIMEOUT (5 * HZ)
/* Nobody waits for a completion, so those may gather. RX is not throttled. */
#define WIRELAT_DEFAULT_TX_USECS 50

#define WIRELAT_OFFLOADS                                                  \
	(NETIF_F_SG | NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM | NETIF_F_TSO | \
	 NETIF_F_TSO6 | NETIF_F_RXCSUM | NETIF_F_RXHASH)

static void wirelat_set_rx_mode(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (wl->running)
		wirelat_hw_enable_rx(wl);
}

/* Does nothing unless the interface is open and the NIC awake. The MAC must be
 * fresh from a reset, as probing and stopping leave it.
 */
void wirelat_start(struct wirelat *wl)
{
	ASSERT_RTNL();
	if (wl->running || wl->suspended || !netif_running(wl->netdev))
		return;

	wl->rx_buffer_len = wirelat_rx_buffer_len(wl);
	wirelat_hw_configure(wl);
	wirelat_rss_configure(wl);
	wirelat_irq_configure(wl);
	wirelat_link_start(wl);

	for (int i = 0; i < wl->queue_count; i++) {
		struct wirelat_queue *q = &wl->queues[i];

		wirelat_tx_start(q);
		wirelat_rx_start(q);
		wirelat_queue_set_napi(wl->netdev, i, &q->rx.napi,
				       q->tx.cause ? &q->tx.napi : &q->rx.napi);
	}

	wirelat_hw_enable_tx(wl);

	/* The watchdog would take a queue that is out of use for a hung one. */
	for (int i = wl->queue_count; i < WL_QUEUES; i++)
		netif_tx_start_queue(wl->queues[i].tx.txq);

	netif_addr_lock_bh(wl->netdev);
	WRITE_ONCE(wl->running, true);
	wirelat_hw_enable_rx(wl);
	netif_addr_unlock_bh(wl->netdev);

	/* Whoever opens the interface finds a link that is there already. */
	schedule_delayed_work(&wl->link.work, 0);
	flush_delayed_work(&wl->link.work);
}

void wirelat_stop(struct wirelat *wl)
{
	ASSERT_RTNL();
	if (!wl->running)
		return;

	/* From here on, a change of filters cannot enable the receiver. */
	netif_addr_lock_bh(wl->netdev);
	WRITE_ONCE(wl->running, false);
	netif_addr_unlock_bh(wl->netdev);

	wirelat_link_stop(wl);
	for (int i = 0; i < wl->queue_count; i++) {
		wirelat_queue_set_napi(wl->netdev, i, NULL, NULL);
		wirelat_rx_stop(&wl->queues[i]);
		wirelat_tx_stop(&wl->queues[i]);
	}

	/* After a fatal PCI error the registers are out of reach. */
	if (pci_channel_offline(wl->pdev)) {
		pci_clear_master(wl->pdev);
	} else {
		wirelat_stats_collect(wl);
		wirelat_hw_reset(wl);
	}

	for (int i = 0; i < wl->queue_count; i++) {
		wirelat_tx_drain(&wl->queues[i]);
		wirelat_rx_drain(&wl->queues[i]);
	}
}

static void wirelat_close_queues(struct wirelat *wl, int count)
{
	while (count--)
		wirelat_rx_close(&wl->queues[count]);
}

static int wirelat_open(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);
	int opened, err;

	for (opened = 0; opened < wl->max_queues; opened++) {
		err = wirelat_rx_open(&wl->queues[opened]);
		if (err)
			goto err_close_queues;
	}

	err = wirelat_irq_request(wl);
	if (err)
		goto err_close_queues;

	wirelat_start(wl);

	return 0;

err_close_queues:
	wirelat_close_queues(wl, opened);
	return err;
}

/* The PHY stays powered, since a management controller may share the port. */
static int wirelat_close(struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);

	wirelat_stop(wl);
	wirelat_link_set_down(wl);
	wirelat_irq_free(wl);
	wirelat_close_queues(wl, wl->max_queues);

	return 0;
}

static void wirelat_reset_work(struct work_struct *work)
{
	struct wirelat *wl = container_of(work, struct wirelat, reset_work);

	rtnl_lock();
	if (wl->running) {
		wl->resets++;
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

/* The core has held @mtu to max_mtu, which follows the program and the pools. */
static int wirelat_change_mtu(struct net_device *netdev, int mtu)
{
	struct wirelat *wl = netdev_priv(netdev);

	wirelat_stop(wl);
	WRITE_ONCE(netdev->mtu, mtu);
	wirelat_start(wl);

	return 0;
}

static int wirelat_set_mac_address(struct net_device *netdev, void *addr)
{
	int err;

	netif_addr_lock_bh(netdev);
	err = eth_mac_addr(netdev, addr);
	if (!err)
		wirelat_set_rx_mode(netdev);
	netif_addr_unlock_bh(netdev);

	return err;
}

/* The offloads are always on in the NIC, and each frame follows the features. */
static int wirelat_set_features(struct net_device *netdev,
				netdev_features_t features)
{
	struct wirelat *wl = netdev_priv(netdev);
	bool loopback = features & NETIF_F_LOOPBACK;

	if (loopback != wl->loopback) {
		wirelat_stop(wl);
		wl->loopback = loopback;
		wirelat_start(wl);
	}

	return 0;
}

static const struct net_device_ops wirelat_netdev_ops = {
	.ndo_open = wirelat_open,
	.ndo_stop = wirelat_close,
	.ndo_start_xmit = wirelat_start_xmit,
	.ndo_features_check = wirelat_features_check,
	.ndo_tx_timeout = wirelat_tx_timeout,
	.ndo_set_rx_mode = wirelat_set_rx_mode,
	.ndo_set_mac_address = wirelat_set_mac_address,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_change_mtu = wirelat_change_mtu,
	.ndo_set_features = wirelat_set_features,
	.ndo_get_stats64 = wirelat_get_stats64,
	.ndo_bpf = wirelat_bpf,
	.ndo_xdp_xmit = wirelat_xdp_xmit,
	.ndo_xsk_wakeup = wirelat_xsk_wakeup,
};

static void wirelat_describe_netdev(struct net_device *netdev)
{
	netdev->netdev_ops = &wirelat_netdev_ops;
	netdev->ethtool_ops = &wirelat_ethtool_ops;
	netdev->watchdog_timeo = WIRELAT_TX_TIMEOUT;
	netdev->max_mtu = WIRELAT_MAX_MTU;
	netdev->priv_flags |= IFF_UNICAST_FLT | IFF_LIVE_ADDR_CHANGE;

	netdev->features = WIRELAT_OFFLOADS | NETIF_F_HW_VLAN_CTAG_RX |
			   NETIF_F_HW_VLAN_CTAG_TX;
	netdev->hw_features = netdev->features | NETIF_F_LOOPBACK;
	netdev->features |= NETIF_F_HIGHDMA;
	netdev->vlan_features = WIRELAT_OFFLOADS | NETIF_F_HIGHDMA;
	wirelat_set_optional_features(netdev, WIRELAT_XSK_MAX_FRAGS);
}

int wirelat_netdev_init(struct wirelat *wl)
{
	int err;

	wirelat_describe_netdev(wl->netdev);

	wl->queue_count = wl->max_queues;
	wl->rx_descs = WIRELAT_DEFAULT_RX_DESCS;
	wl->tx_descs = WIRELAT_DEFAULT_TX_DESCS;
	wl->tx_usecs = WIRELAT_DEFAULT_TX_USECS;
	netdev_rss_key_fill(wl->rss_key, sizeof(wl->rss_key));
	wirelat_rss_spread(wl);

	spin_lock_init(&wl->hw_stats_lock);
	INIT_WORK(&wl->reset_work, wirelat_reset_work);
	wirelat_link_init(wl);

	if (!dmam_alloc_coherent(&wl->pdev->dev, WL_TX_MIN_LEN, &wl->zeros_dma,
				 GFP_KERNEL))
		return -ENOMEM;

	for (int i = 0; i < WL_QUEUES; i++) {
		struct wirelat_queue *q = &wl->queues[i];

		q->wl = wl;
		q->index = i;
		err = wirelat_rx_init(q) ?: wirelat_tx_init(q);
		if (err)
			return err;
	}

	return netif_set_real_num_queues(wl->netdev, wl->queue_count,
					 wl->queue_count);
}
