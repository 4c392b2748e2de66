// SPDX-License-Identifier: GPL-2.0
/* The PHY, and the carrier that follows it. */

#include <linux/bitfield.h>
#include <linux/ethtool.h>
#include <linux/interrupt.h>
#include <linux/iopoll.h>
#include <linux/mii.h>

#include "wirelat.h"

#define WIRELAT_MDIC_POLL_US	50
#define WIRELAT_MDIC_TIMEOUT_US (100 * USEC_PER_MSEC)
#define WIRELAT_LINK_PERIOD	(2 * HZ)

/* Returns the PHY register's value, or a negative error. */
static int wirelat_phy_access(struct wirelat *wl, u32 op, u8 reg, u16 value)
{
	u32 mdic;
	int err;

	err = wirelat_hw_lock_phy(wl);
	if (err)
		return err;

	op |= WL_MDIC_INTERNAL_PHY | FIELD_PREP(WL_MDIC_REG, reg);
	wirelat_write(wl, WL_MDIC, op | value);
	err = readl_poll_timeout(wl->regs + WL_MDIC, mdic, mdic & WL_MDIC_READY,
				 WIRELAT_MDIC_POLL_US, WIRELAT_MDIC_TIMEOUT_US);
	wirelat_hw_unlock_phy(wl);

	if (err || (mdic & WL_MDIC_ERROR)) {
		netdev_err(wl->netdev, "cannot reach PHY register %u\n", reg);
		return -EIO;
	}

	return FIELD_GET(WL_MDIC_DATA, mdic);
}

static int wirelat_phy_read(struct wirelat *wl, u8 reg)
{
	return wirelat_phy_access(wl, WL_MDIC_READ, reg, 0);
}

static int wirelat_phy_write(struct wirelat *wl, u8 reg, u16 value)
{
	return min(wirelat_phy_access(wl, WL_MDIC_WRITE, reg, value), 0);
}

/* Powers the PHY up and offers every speed. The link drops meanwhile. */
int wirelat_link_negotiate(struct wirelat *wl)
{
	int err;

	err = wirelat_phy_write(wl, MII_ADVERTISE,
				ADVERTISE_ALL | ADVERTISE_CSMA);
	if (err)
		return err;

	err = wirelat_phy_write(wl, MII_CTRL1000, ADVERTISE_1000FULL);
	if (err)
		return err;

	err = wirelat_phy_write(wl, MII_BMCR, BMCR_ANENABLE | BMCR_ANRESTART);
	if (err)
		return err;

	/* QEMU raises no interrupt for a link that is lost this way. */
	mod_delayed_work(system_wq, &wl->link_work, 0);

	return 0;
}

/* Keeps a link that is already negotiated, which saves seconds. */
int wirelat_link_bring_up(struct wirelat *wl)
{
	int bmcr = wirelat_phy_read(wl, MII_BMCR);

	if (bmcr < 0)
		return bmcr;

	if ((bmcr & BMCR_ANENABLE) &&
	    (wirelat_read(wl, WL_STATUS) & WL_STATUS_LU))
		return 0;

	return wirelat_link_negotiate(wl);
}

static int wirelat_link_speed(u32 status)
{
	if (status & WL_STATUS_SPEED_1000)
		return SPEED_1000;

	return status & WL_STATUS_SPEED_100 ? SPEED_100 : SPEED_10;
}

static void wirelat_link_update(struct wirelat *wl)
{
	u32 status = wirelat_read(wl, WL_STATUS);
	struct net_device *netdev = wl->netdev;
	bool up = status & WL_STATUS_LU;

	if (up == netif_carrier_ok(netdev))
		return;

	if (up) {
		netif_carrier_on(netdev);
		netdev_info(netdev, "link up, %d Mb/s, %s duplex\n",
			    wirelat_link_speed(status),
			    status & WL_STATUS_FD ? "full" : "half");
	} else {
		netif_carrier_off(netdev);
		netdev_info(netdev, "link down\n");
	}
}

static void wirelat_link_work(struct work_struct *work)
{
	struct wirelat *wl = container_of(work, struct wirelat, link_work.work);

	wirelat_link_update(wl);
	for (int i = 0; i < WIRELAT_QUEUES; i++) {
		if (wirelat_tx_is_stuck(&wl->queues[i])) {
			netdev_warn(wl->netdev,
				    "TX queue %d is stuck; resetting\n", i);
			schedule_work(&wl->reset_work);
		}
		/* Sends what a socket queued while there was no link. */
		local_bh_disable();
		napi_schedule(&wl->queues[i].tx.napi);
		local_bh_enable();
	}
	wirelat_hw_collect_stats(wl);
	wirelat_write(wl, WL_IMS, WL_INT_OTHER | WL_INT_LSC);
	schedule_delayed_work(&wl->link_work, WIRELAT_LINK_PERIOD);
}

void wirelat_link_init(struct wirelat *wl)
{
	INIT_DELAYED_WORK(&wl->link_work, wirelat_link_work);
	netif_carrier_off(wl->netdev);
}

void wirelat_link_start(struct wirelat *wl)
{
	u32 status;

	/* After a reset the MAC takes a moment to see a link that never fell. */
	if (netif_carrier_ok(wl->netdev))
		readl_poll_timeout(wl->regs + WL_STATUS, status,
				   status & WL_STATUS_LU, WIRELAT_MDIC_POLL_US,
				   WIRELAT_MDIC_TIMEOUT_US);
	schedule_delayed_work(&wl->link_work, 0);
}

/* With wl->running clear, only a handler under way can still queue the work. */
void wirelat_link_stop(struct wirelat *wl)
{
	synchronize_irq(pci_irq_vector(wl->pdev, WIRELAT_LINK_VECTOR));
	cancel_delayed_work_sync(&wl->link_work);
}
