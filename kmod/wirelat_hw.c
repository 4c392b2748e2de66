// SPDX-License-Identifier: GPL-2.0
/* The MAC: reset, errata, address filters and counters. */

#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/iopoll.h>

#include "wirelat.h"

#define WIRELAT_POLL_US	      100
#define WIRELAT_TIMEOUT_US    (100 * USEC_PER_MSEC)
#define WIRELAT_QUIESCE_US    (10 * USEC_PER_MSEC)
#define WIRELAT_PHY_CONFIG_MS 25

static bool wirelat_hw_try_lock_phy(struct wirelat *wl)
{
	wirelat_modify(wl, WL_EXTCNF_CTRL, 0, WL_EXTCNF_CTRL_MDIO_SW);
	return wirelat_read(wl, WL_EXTCNF_CTRL) & WL_EXTCNF_CTRL_MDIO_SW;
}

/* Takes the PHY from the management firmware. */
int wirelat_hw_lock_phy(struct wirelat *wl)
{
	bool locked;
	int err;

	err = read_poll_timeout(wirelat_hw_try_lock_phy, locked, locked,
				WIRELAT_POLL_US, WIRELAT_TIMEOUT_US, false, wl);
	if (err) {
		/* Withdraw the request, or it could still be granted. */
		wirelat_hw_unlock_phy(wl);
		pci_warn(wl->pdev, "the firmware does not release the PHY\n");
	}

	return err;
}

void wirelat_hw_unlock_phy(struct wirelat *wl)
{
	wirelat_modify(wl, WL_EXTCNF_CTRL, WL_EXTCNF_CTRL_MDIO_SW, 0);
}

static void wirelat_hw_quiesce(struct wirelat *wl)
{
	u32 status;

	/* A reset in the middle of a PCIe transaction can hang the bus. */
	wirelat_modify(wl, WL_CTRL, 0, WL_CTRL_GIO_MASTER_DISABLE);
	if (readl_poll_timeout(wl->regs + WL_STATUS, status,
			       !(status & WL_STATUS_GIO_MASTER),
			       WIRELAT_POLL_US, WIRELAT_TIMEOUT_US))
		pci_warn(wl->pdev, "DMA does not stop, resetting anyway\n");

	wirelat_write(wl, WL_IMC, WL_INT_ALL);
	wirelat_write(wl, WL_RCTL, 0);
	wirelat_modify(wl, WL_TCTL, WL_TCTL_EN, 0);
	wirelat_read(wl, WL_STATUS);

	/* Frames on the wire end meanwhile. So do the throttling timers, which
	 * abort QEMU 7.2 if they outlive MSI-X.
	 */
	fsleep(WIRELAT_QUIESCE_US);
}

/* Ends all DMA and masks all interrupts. The PHY, and so the link, stays up.
 *
 * This is the only way to take buffers back from the NIC: by an erratum, the
 * receiver must not be disabled and enabled again without a reset in between.
 */
int wirelat_hw_reset(struct wirelat *wl)
{
	bool locked;
	u32 eec;
	int err;

	wirelat_hw_quiesce(wl);

	/* The reset must not cut into an MDIO access by the firmware. */
	locked = !wirelat_hw_lock_phy(wl);
	wirelat_modify(wl, WL_CTRL, WL_CTRL_GIO_MASTER_DISABLE, WL_CTRL_RST);
	fsleep(WIRELAT_POLL_US);
	if (locked)
		wirelat_hw_unlock_phy(wl);

	err = readl_poll_timeout(wl->regs + WL_EEC, eec, eec & WL_EEC_AUTO_RD,
				 WIRELAT_POLL_US, WIRELAT_TIMEOUT_US);
	if (err)
		pci_err(wl->pdev, "the reset does not complete\n");

	/* The NVM's PHY settings follow, and nothing signals their end. */
	msleep(WIRELAT_PHY_CONFIG_MS);
	wirelat_write(wl, WL_IMC, WL_INT_ALL);

	return err;
}

/* Reserved bits whose reset values are wrong on real parts. */
static void wirelat_hw_apply_errata(struct wirelat *wl)
{
	wirelat_modify(wl, WL_CTRL, WL_CTRL_MUST_CLEAR, 0);
	wirelat_modify(wl, WL_CTRL_EXT, WL_CTRL_EXT_MUST_CLEAR,
		       WL_CTRL_EXT_MUST_SET);

	/* Without these, unreliable PCIe completions end in TX timeouts. */
	wirelat_modify(wl, WL_GCR, 0, WL_GCR_ERRATA | WL_GCR_L1_WITHOUT_L0S_RX);
	wirelat_modify(wl, WL_GCR2, 0, WL_GCR2_ERRATA);

	/* The transmitter needs these, even for a queue that is not in use. */
	for (int i = 0; i < WL_HW_QUEUES; i++)
		wirelat_modify(wl, WL_TXDCTL(i), 0, WL_TXDCTL_ERRATA);
	wirelat_modify(wl, WL_TARC(0), WL_TARC0_MUST_CLEAR, WL_TARC0_ERRATA);

	/* TCP ACK detection raises spurious interrupts under MSI-X. */
	wirelat_modify(wl, WL_RFCTL, 0, WL_RFCTL_ACK_DIS);
}

/* Sets even what a reset should have, since QEMU's resets next to nothing. */
void wirelat_hw_configure(struct wirelat *wl)
{
	wirelat_hw_apply_errata(wl);

	/* Follow the PHY, without pause frames, and let XDP see VLAN tags. */
	wirelat_modify(wl, WL_CTRL,
		       WL_CTRL_FRCSPD | WL_CTRL_FRCDPLX | WL_CTRL_RFCE |
			       WL_CTRL_TFCE | WL_CTRL_VME,
		       WL_CTRL_SLU);
	wirelat_modify(wl, WL_CTRL_EXT, 0, WL_CTRL_EXT_DRV_LOAD);

	wirelat_modify(wl, WL_RFCTL, 0, WL_RFCTL_EXSTEN);
	wirelat_write(wl, WL_MRQC, 0);
	wirelat_write(wl, WL_RDTR, 0);
	wirelat_write(wl, WL_RADV, 0);
	for (int i = 1; i < WL_RA_COUNT; i++)
		wirelat_write(wl, WL_RAH(i), 0);
}

void wirelat_hw_set_ring(void __iomem *regs, dma_addr_t dma, u32 bytes)
{
	writel(lower_32_bits(dma), regs + WL_RING_BAL);
	writel(upper_32_bits(dma), regs + WL_RING_BAH);
	writel(bytes, regs + WL_RING_LEN);
	writel(0, regs + WL_RING_HEAD);
	writel(0, regs + WL_RING_TAIL);
}

void wirelat_hw_enable_tx(struct wirelat *wl, u16 queue)
{
	u32 write_back_each = WL_TXDCTL_GRAN | FIELD_PREP(WL_TXDCTL_WTHRESH, 1);
	u32 tctl = WL_TCTL_EN | WL_TCTL_PSP | WL_TCTL_RTLC |
		   FIELD_PREP(WL_TCTL_CT, WL_TCTL_CT_802_3) |
		   FIELD_PREP(WL_TCTL_COLD, WL_TCTL_COLD_802_3);

	wirelat_modify(wl, WL_TXDCTL(queue), WL_TXDCTL_WTHRESH,
		       write_back_each);
	wirelat_modify(wl, WL_TARC(queue), 0, WL_TARC_ENABLE);
	wirelat_modify(wl, WL_TCTL, WL_TCTL_CT | WL_TCTL_COLD, tctl);
}

static void wirelat_hw_set_address(struct wirelat *wl, const u8 *addr)
{
	u32 low = addr[0] | addr[1] << 8 | addr[2] << 16 | (u32)addr[3] << 24;

	/* The read keeps a bridge from merging the writes; the NIC takes only
	 * 32 bits at a time.
	 */
	wirelat_write(wl, WL_RAL(0), low);
	wirelat_read(wl, WL_STATUS);
	wirelat_write(wl, WL_RAH(0), addr[4] | addr[5] << 8 | WL_RAH_AV);
}

/* After a reset the first filter holds the address from the NVM. */
void wirelat_hw_get_address(struct wirelat *wl, u8 *addr)
{
	__le32 words[] = { cpu_to_le32(wirelat_read(wl, WL_RAL(0))),
			   cpu_to_le32(wirelat_read(wl, WL_RAH(0))) };

	memcpy(addr, words, ETH_ALEN);
}

static void wirelat_hw_set_multicast(struct wirelat *wl)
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

/* Also updates a running receiver's filters. Needs the address list lock. */
void wirelat_hw_enable_rx(struct wirelat *wl)
{
	/* Neither long packets nor bad ones: see WIRELAT_RX_MAX_LEN. */
	u32 rctl = WL_RCTL_EN | WL_RCTL_BAM | WL_RCTL_BSIZE_2048 |
		   WL_RCTL_SECRC;

	if (wl->netdev->flags & IFF_PROMISC)
		rctl |= WL_RCTL_UPE | WL_RCTL_MPE;
	if (wl->netdev->flags & IFF_ALLMULTI)
		rctl |= WL_RCTL_MPE;

	wirelat_hw_set_address(wl, wl->netdev->dev_addr);
	wirelat_hw_set_multicast(wl);
	wirelat_write(wl, WL_RCTL, rctl);
}

void wirelat_hw_collect_stats(struct wirelat *wl)
{
	static const u32 regs[WIRELAT_HW_STATS] = {
		[WIRELAT_HW_CRC_ERRORS] = WL_CRCERRS,
		[WIRELAT_HW_MISSED] = WL_MPC,
		[WIRELAT_HW_MULTICAST] = WL_MPRC,
		[WIRELAT_HW_OVERSIZE] = WL_ROC,
	};

	spin_lock_bh(&wl->hw_stats_lock);
	for (int i = 0; i < WIRELAT_HW_STATS; i++)
		wl->hw_stats[i] += wirelat_read(wl, regs[i]);
	spin_unlock_bh(&wl->hw_stats_lock);
}
