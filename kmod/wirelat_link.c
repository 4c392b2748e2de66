// SPDX-License-Identifier: GPL-2.0
/* The carrier, flow control, and the periodic check for hangs. */

#include <linux/ethtool.h>
#include <linux/iopoll.h>
#include <linux/mii.h>

#include "wirelat.h"

#define WIRELAT_LINK_PERIOD	(2 * HZ)
#define WIRELAT_LINK_POLL_US	500
#define WIRELAT_LINK_SETTLE_US	(100 * USEC_PER_MSEC)
#define WIRELAT_PHY_HANG_CHECKS 2

/* The MAC follows the PHY, unless there is no negotiation to follow. */
static void wirelat_link_configure_mac(struct wirelat *wl)
{
	const struct wirelat_link_request *request = &wl->link.request;
	u32 forced = WL_CTRL_FRCSPD | WL_CTRL_FRCDPLX;
	u32 mode = WL_CTRL_SPEED_1000 | WL_CTRL_FD;

	if (wl->loopback)
		mode |= forced;
	else if (!request->autoneg)
		mode = forced |
		       (request->speed == SPEED_100 ? WL_CTRL_SPEED_100 : 0) |
		       (request->duplex == DUPLEX_FULL ? WL_CTRL_FD : 0);

	wirelat_modify(wl, WL_CTRL,
		       forced | WL_CTRL_SPEED_100 | WL_CTRL_SPEED_1000 |
			       WL_CTRL_FD,
		       mode | WL_CTRL_SLU);
}

static u8 wirelat_link_pause(const struct wirelat *wl)
{
	const struct wirelat_link *link = &wl->link;
	const struct wirelat_link_request *request = &link->request;

	if (wl->loopback || link->duplex != DUPLEX_FULL)
		return 0;

	if (!request->autoneg || !request->pause_autoneg)
		return request->pause;

	return request->pause &
	       mii_resolve_flowctrl_fdx(wirelat_phy_advertisement(request),
					link->partner);
}

static void wirelat_link_apply_pause(struct wirelat *wl)
{
	u8 pause = wirelat_link_pause(wl);

	wirelat_modify(wl, WL_CTRL, WL_CTRL_RFCE | WL_CTRL_TFCE,
		       (pause & FLOW_CTRL_RX ? WL_CTRL_RFCE : 0) |
			       (pause & FLOW_CTRL_TX ? WL_CTRL_TFCE : 0));
}

static int wirelat_link_speed(u32 status)
{
	if (status & WL_STATUS_SPEED_1000)
		return SPEED_1000;

	return status & WL_STATUS_SPEED_100 ? SPEED_100 : SPEED_10;
}

static u8 wirelat_link_duplex(u32 status)
{
	return status & WL_STATUS_FD ? DUPLEX_FULL : DUPLEX_HALF;
}

static void wirelat_link_set_up(struct wirelat *wl, u32 status)
{
	struct wirelat_link *link = &wl->link;

	WRITE_ONCE(link->speed, wirelat_link_speed(status));
	WRITE_ONCE(link->duplex, wirelat_link_duplex(status));
	if (link->request.autoneg && !wl->loopback) {
		WRITE_ONCE(link->partner,
			   max(wirelat_phy_read(wl, MII_LPA), 0));
		WRITE_ONCE(link->partner_1000,
			   max(wirelat_phy_read(wl, MII_STAT1000), 0));
	}
	wirelat_link_apply_pause(wl);

	netif_carrier_on(wl->netdev);
	netdev_info(wl->netdev, "link up, %d Mb/s, %s duplex\n", link->speed,
		    link->duplex == DUPLEX_FULL ? "full" : "half");

	/* Send what a socket has queued meanwhile. */
	local_bh_disable();
	for (int i = 0; i < wl->queue_count; i++)
		wirelat_tx_service(&wl->queues[i], NAPI_POLL_WEIGHT);
	local_bh_enable();
}

/* From the link work, or while it is stopped. */
void wirelat_link_set_down(struct wirelat *wl)
{
	struct wirelat_link *link = &wl->link;

	if (netif_carrier_ok(wl->netdev) && netif_running(wl->netdev))
		netdev_info(wl->netdev, "link down\n");
	netif_carrier_off(wl->netdev);

	WRITE_ONCE(link->speed, SPEED_UNKNOWN);
	WRITE_ONCE(link->duplex, DUPLEX_UNKNOWN);
	WRITE_ONCE(link->partner, 0);
	WRITE_ONCE(link->partner_1000, 0);
}

static void wirelat_link_check_hangs(struct wirelat *wl, u32 status)
{
	struct wirelat_link *link = &wl->link;

	/* A link interrupt brings the work forward, but must not hurry this. */
	if (netif_carrier_ok(wl->netdev) &&
	    time_before(jiffies, link->next_check))
		return;
	link->next_check = jiffies + WIRELAT_LINK_PERIOD;

	link->phy_hangs = wirelat_phy_is_hung(wl) ? link->phy_hangs + 1 : 0;
	if (link->phy_hangs >= WIRELAT_PHY_HANG_CHECKS) {
		netdev_warn(wl->netdev, "the PHY hangs; resetting\n");
		link->phy_hangs = 0;
		wirelat_link_set_down(wl);
		wirelat_phy_configure(wl);
		schedule_work(&wl->reset_work);
	}

	/* The other end may hold our frames back with pause frames. */
	if (netif_carrier_ok(wl->netdev) && (status & WL_STATUS_TXOFF))
		return;

	for (int i = 0; i < wl->queue_count; i++) {
		if (!wirelat_tx_is_stuck(&wl->queues[i]))
			continue;

		if (netif_carrier_ok(wl->netdev))
			netdev_warn(wl->netdev,
				    "TX queue %d hangs; resetting\n", i);
		schedule_work(&wl->reset_work);
	}
}

static void wirelat_link_work(struct work_struct *work)
{
	struct wirelat *wl = container_of(work, struct wirelat, link.work.work);
	u32 status = wirelat_read(wl, WL_STATUS);
	bool up = wl->loopback || (status & WL_STATUS_LU);

	/* The NIC is gone, or its error has yet to be reported to us. */
	if (status == U32_MAX) {
		wirelat_link_set_down(wl);
		goto out;
	}

	/* The link may have fallen and come back in another mode. */
	if (!up || wl->link.speed != wirelat_link_speed(status) ||
	    wl->link.duplex != wirelat_link_duplex(status))
		wirelat_link_set_down(wl);
	if (up && !netif_carrier_ok(wl->netdev))
		wirelat_link_set_up(wl, status);

	wirelat_link_check_hangs(wl, status);
	wirelat_stats_collect(wl);
	wirelat_irq_unmask_link(wl);
out:
	schedule_delayed_work(&wl->link.work, WIRELAT_LINK_PERIOD);
}

void wirelat_link_init(struct wirelat *wl)
{
	wl->link.request = (struct wirelat_link_request){
		.autoneg = true,
		.advertise = ADVERTISE_ALL,
		.advertise_1000 = true,
		.pause = FLOW_CTRL_RX | FLOW_CTRL_TX,
		.pause_autoneg = true,
	};
	INIT_DELAYED_WORK(&wl->link.work, wirelat_link_work);
	wirelat_link_set_down(wl);
}

/* Keeps a link that is already as requested, which saves seconds. */
void wirelat_link_start(struct wirelat *wl)
{
	u32 status;

	wirelat_link_configure_mac(wl);
	wirelat_link_apply_pause(wl);

	if (!wirelat_phy_is_configured(wl)) {
		wirelat_link_set_down(wl);
		wirelat_phy_configure(wl);
	}

	/* After a reset the MAC takes a moment to see a link that never fell. */
	if (netif_carrier_ok(wl->netdev) && !wl->loopback)
		readl_poll_timeout(wl->regs + WL_STATUS, status,
				   status & WL_STATUS_LU, WIRELAT_LINK_POLL_US,
				   WIRELAT_LINK_SETTLE_US);
	wl->link.next_check = jiffies;
}

/* With wl->running clear, only a handler under way can still queue the work. */
void wirelat_link_stop(struct wirelat *wl)
{
	wirelat_irq_sync_link(wl);
	cancel_delayed_work_sync(&wl->link.work);
}

/* Makes the link anew, as @request has it. */
int wirelat_link_change(struct wirelat *wl,
			const struct wirelat_link_request *request)
{
	struct wirelat_link_request old = wl->link.request;
	int err;

	wirelat_stop(wl);
	wirelat_link_set_down(wl);
	wl->link.request = *request;
	err = wirelat_phy_configure(wl);
	if (err)
		wl->link.request = old;
	wirelat_start(wl);

	return err;
}
