// SPDX-License-Identifier: GPL-2.0
/* The internal PHY, which the management firmware may use too. */

#include <linux/bitfield.h>
#include <linux/ethtool.h>
#include <linux/iopoll.h>
#include <linux/mii.h>

#include "wirelat.h"

#define WIRELAT_PHY_POLL_US    50
#define WIRELAT_PHY_TIMEOUT_US (100 * USEC_PER_MSEC)

static bool wirelat_phy_try_lock(struct wirelat *wl)
{
	wirelat_modify(wl, WL_EXTCNF_CTRL, 0, WL_EXTCNF_CTRL_MDIO_SW);
	return wirelat_read(wl, WL_EXTCNF_CTRL) & WL_EXTCNF_CTRL_MDIO_SW;
}

/* Takes the PHY from the management firmware. */
int wirelat_phy_lock(struct wirelat *wl)
{
	bool locked;
	int err;

	err = read_poll_timeout(wirelat_phy_try_lock, locked, locked,
				WIRELAT_PHY_POLL_US, WIRELAT_PHY_TIMEOUT_US,
				false, wl);
	if (err) {
		/* Withdraw the request, or it could still be granted. */
		wirelat_phy_unlock(wl);
		dev_warn_ratelimited(&wl->pdev->dev,
				     "the firmware does not release the PHY\n");
	}

	return err;
}

void wirelat_phy_unlock(struct wirelat *wl)
{
	wirelat_modify(wl, WL_EXTCNF_CTRL, WL_EXTCNF_CTRL_MDIO_SW, 0);
}

/* Returns the PHY register's value, or a negative error. */
static int wirelat_phy_access(struct wirelat *wl, u32 op, u8 reg, u16 value)
{
	u32 mdic;
	int err;

	err = wirelat_phy_lock(wl);
	if (err)
		return err;

	op |= WL_MDIC_INTERNAL_PHY | FIELD_PREP(WL_MDIC_REG, reg);
	wirelat_write(wl, WL_MDIC, op | value);
	err = readl_poll_timeout(wl->regs + WL_MDIC, mdic, mdic & WL_MDIC_READY,
				 WIRELAT_PHY_POLL_US, WIRELAT_PHY_TIMEOUT_US);
	wirelat_phy_unlock(wl);

	if (err || (mdic & WL_MDIC_ERROR)) {
		dev_err_ratelimited(&wl->pdev->dev,
				    "cannot reach PHY register %u\n", reg);
		return -EIO;
	}

	return FIELD_GET(WL_MDIC_DATA, mdic);
}

int wirelat_phy_read(struct wirelat *wl, u8 reg)
{
	return wirelat_phy_access(wl, WL_MDIC_READ, reg, 0);
}

static int wirelat_phy_write(struct wirelat *wl, u8 reg, u16 value)
{
	return min(wirelat_phy_access(wl, WL_MDIC_WRITE, reg, value), 0);
}

static bool wirelat_phy_holds(struct wirelat *wl, u8 reg, u16 mask, u16 value)
{
	int found = wirelat_phy_read(wl, reg);

	return found >= 0 && (found & mask) == value;
}

u16 wirelat_phy_advertisement(const struct wirelat_link_request *request)
{
	u16 offer = ADVERTISE_CSMA | request->advertise;

	/* No offer says "obey, but never send"; the MAC then holds back. */
	if (request->pause & FLOW_CTRL_RX)
		offer |= ADVERTISE_PAUSE_CAP;
	if (request->pause)
		offer |= ADVERTISE_PAUSE_ASYM;

	return offer;
}

static u16 wirelat_phy_gigabit(const struct wirelat_link_request *request)
{
	return request->advertise_1000 ? ADVERTISE_1000FULL : 0;
}

static u16 wirelat_phy_forced_mode(const struct wirelat_link_request *request)
{
	return (request->speed == SPEED_100 ? BMCR_SPEED100 : 0) |
	       (request->duplex == DUPLEX_FULL ? BMCR_FULLDPLX : 0);
}

/* Whether the PHY already does what is requested, so that its link can stay. */
bool wirelat_phy_is_configured(struct wirelat *wl)
{
	const struct wirelat_link_request *request = &wl->link.request;
	u16 state = BMCR_ANENABLE | BMCR_PDOWN | BMCR_LOOPBACK | BMCR_ISOLATE;

	if (!request->autoneg)
		return wirelat_phy_holds(wl, MII_BMCR,
					 state | BMCR_SPEED1000 |
						 BMCR_SPEED100 | BMCR_FULLDPLX,
					 wirelat_phy_forced_mode(request));

	return wirelat_phy_holds(wl, MII_BMCR, state, BMCR_ANENABLE) &&
	       wirelat_phy_holds(wl, MII_ADVERTISE, U16_MAX,
				 wirelat_phy_advertisement(request)) &&
	       wirelat_phy_holds(wl, MII_CTRL1000, ADVERTISE_1000FULL,
				 wirelat_phy_gigabit(request));
}

/* Resets the PHY, as a new mode or a hang needs. The link drops meanwhile. */
int wirelat_phy_configure(struct wirelat *wl)
{
	const struct wirelat_link_request *request = &wl->link.request;
	u16 mode = BMCR_ANENABLE | BMCR_ANRESTART;
	int err;

	err = wirelat_phy_write(wl, MII_ADVERTISE,
				wirelat_phy_advertisement(request));
	if (err)
		return err;

	err = wirelat_phy_write(wl, MII_CTRL1000, wirelat_phy_gigabit(request));
	if (err)
		return err;

	if (!request->autoneg)
		mode = wirelat_phy_forced_mode(request);

	return wirelat_phy_write(wl, MII_BMCR, mode | BMCR_RESET);
}

/* By an erratum the PHY can hang with its link up. Both of its error counters
 * then stand at their limits.
 */
bool wirelat_phy_is_hung(struct wirelat *wl)
{
	return wirelat_phy_holds(wl, WL_PHY_RX_ERRORS, U16_MAX, U16_MAX) &&
	       wirelat_phy_holds(wl, MII_STAT1000, WL_PHY_IDLE_ERRORS,
				 WL_PHY_IDLE_ERRORS);
}
