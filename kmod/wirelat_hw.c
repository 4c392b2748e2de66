// SPDX-License-Identifier: GPL-2.0
/* The MAC: reset, errata, FIFOs and the two engines. */

#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/iopoll.h>
#include <linux/sizes.h>

#include "wirelat.h"

#define WIRELAT_POLL_US	      100
#define WIRELAT_TIMEOUT_US    (100 * USEC_PER_MSEC)
#define WIRELAT_QUIESCE_US    (10 * USEC_PER_MSEC)
#define WIRELAT_PHY_CONFIG_MS 25

/* The TX FIFO gets the rest, and must hold two frames to send back to back. */
#define WIRELAT_RX_FIFO_KB	 32
#define WIRELAT_RX_FIFO_JUMBO_KB 20

/* Under a millisecond at a gigabit; the NIC repeats it while it must. */
#define WIRELAT_PAUSE_QUANTA	 1536
#define WIRELAT_PAUSE_HYSTERESIS 1024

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
	locked = !wirelat_phy_lock(wl);
	wirelat_modify(wl, WL_CTRL, WL_CTRL_GIO_MASTER_DISABLE, WL_CTRL_RST);
	fsleep(WIRELAT_POLL_US);
	if (locked)
		wirelat_phy_unlock(wl);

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
	for (int i = 0; i < WL_QUEUES; i++)
		wirelat_modify(wl, WL_TXDCTL(i), 0, WL_TXDCTL_ERRATA);
	wirelat_modify(wl, WL_TARC(0), WL_TARC0_MUST_CLEAR, WL_TARC0_ERRATA);

	/* TCP ACK detection raises spurious interrupts under MSI-X. */
	wirelat_modify(wl, WL_RFCTL, 0, WL_RFCTL_ACK_DIS);
}

static void wirelat_hw_configure_fifos(struct wirelat *wl)
{
	u32 rx_kb = wirelat_is_jumbo(wl) ? WIRELAT_RX_FIFO_JUMBO_KB :
					   WIRELAT_RX_FIFO_KB;
	/* The other end may send two more frames before it hears our pause. */
	u32 high = rx_kb * SZ_1K -
		   min(2 * wirelat_frame_len(wl), rx_kb * SZ_1K / 2);

	/* The division takes effect at a reset, and survives it. */
	if (FIELD_GET(WL_PBA_RX_KB, wirelat_read(wl, WL_PBA)) != rx_kb) {
		wirelat_write(wl, WL_PBA, rx_kb);
		wirelat_hw_reset(wl);
	}

	wirelat_write(wl, WL_FCAL, WL_FCAL_PAUSE);
	wirelat_write(wl, WL_FCAH, WL_FCAH_PAUSE);
	wirelat_write(wl, WL_FCT, ETH_P_PAUSE);
	wirelat_write(wl, WL_FCTTV, WIRELAT_PAUSE_QUANTA);
	wirelat_write(wl, WL_FCRTH, high & WL_FCRT_BYTES);
	wirelat_write(wl, WL_FCRTL,
		      WL_FCRTL_XONE | ((high - WIRELAT_PAUSE_HYSTERESIS) &
				       WL_FCRT_BYTES));
}

/* Sets even what a reset should have, since QEMU's resets next to nothing. */
void wirelat_hw_configure(struct wirelat *wl)
{
	wirelat_hw_configure_fifos(wl);
	wirelat_hw_apply_errata(wl);

	wirelat_modify(wl, WL_CTRL_EXT, 0, WL_CTRL_EXT_DRV_LOAD);
	wirelat_write(wl, WL_VET, ETH_P_8021Q);
	wirelat_modify(wl, WL_CTRL, 0, WL_CTRL_VME);

	wirelat_modify(wl, WL_RFCTL, 0, WL_RFCTL_EXSTEN);
	wirelat_write(wl, WL_RXCSUM,
		      WL_RXCSUM_IPOFLD | WL_RXCSUM_TUOFLD | WL_RXCSUM_PCSD);
	wirelat_write(wl, WL_RDTR, 0);
	wirelat_write(wl, WL_RADV, 0);

	for (int i = 0; i < WL_QUEUES; i++) {
		wirelat_hw_set_ring(wl->regs + WL_RX_RING(i), 0, 0);
		wirelat_hw_set_ring(wl->regs + WL_TX_RING(i), 0, 0);
	}
}

void wirelat_hw_set_ring(void __iomem *regs, dma_addr_t dma, u32 descs)
{
	writel(lower_32_bits(dma), regs + WL_RING_BAL);
	writel(upper_32_bits(dma), regs + WL_RING_BAH);
	writel(descs * WL_DESC_LEN, regs + WL_RING_LEN);
	writel(0, regs + WL_RING_HEAD);
	writel(0, regs + WL_RING_TAIL);
}

void wirelat_hw_enable_tx(struct wirelat *wl)
{
	u32 write_back_each = WL_TXDCTL_GRAN | FIELD_PREP(WL_TXDCTL_WTHRESH, 1);
	u32 tctl = WL_TCTL_EN | WL_TCTL_PSP | WL_TCTL_RTLC |
		   FIELD_PREP(WL_TCTL_CT, WL_TCTL_CT_802_3) |
		   FIELD_PREP(WL_TCTL_COLD, WL_TCTL_COLD_802_3);

	for (int i = 0; i < wl->queue_count; i++) {
		wirelat_modify(wl, WL_TXDCTL(i), WL_TXDCTL_WTHRESH,
			       write_back_each);
		wirelat_modify(wl, WL_TARC(i), 0, WL_TARC_ENABLE);
	}
	wirelat_modify(wl, WL_TCTL, WL_TCTL_CT | WL_TCTL_COLD, tctl);
}

/* Also updates a running receiver's filters. Needs the address list lock. */
void wirelat_hw_enable_rx(struct wirelat *wl)
{
	/* Never bad frames, which may have any length: see wirelat_rx_buffer_len(). */
	u32 rctl = WL_RCTL_EN | WL_RCTL_SECRC | wirelat_filter_configure(wl);

	if (wl->rx_buffer_len != WL_RX_BUFFER_DEFAULT)
		rctl |= FIELD_PREP(WL_RCTL_FLXBUF,
				   wl->rx_buffer_len / WL_RX_BUFFER_UNIT);
	if (wirelat_is_jumbo(wl))
		rctl |= WL_RCTL_LPE;
	if (wl->loopback)
		rctl |= WL_RCTL_LBM_MAC;

	wirelat_write(wl, WL_RCTL, rctl);
}
