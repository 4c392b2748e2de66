/* SPDX-License-Identifier: GPL-2.0 */
/* The 82574L's registers and descriptors, under Intel's names. */

#ifndef WIRELAT_REGS_H
#define WIRELAT_REGS_H

#include <linux/bits.h>
#include <linux/types.h>

#define WL_DEVICE_82574L  0x10d3
#define WL_DEVICE_82574LA 0x10f6

/* General control */

#define WL_CTRL			   0x00000
#define WL_CTRL_GIO_MASTER_DISABLE BIT(2)
#define WL_CTRL_SLU		   BIT(6) /* take the link from the PHY */
#define WL_CTRL_FRCSPD		   BIT(11)
#define WL_CTRL_FRCDPLX		   BIT(12)
#define WL_CTRL_RST		   BIT(26)
#define WL_CTRL_RFCE		   BIT(27) /* obey pause frames */
#define WL_CTRL_TFCE		   BIT(28) /* send pause frames */
#define WL_CTRL_MUST_CLEAR	   BIT(29)
#define WL_CTRL_VME		   BIT(30) /* strip VLAN tags */

#define WL_STATUS	     0x00008
#define WL_STATUS_FD	     BIT(0)
#define WL_STATUS_LU	     BIT(1)
#define WL_STATUS_SPEED_100  BIT(6)
#define WL_STATUS_SPEED_1000 BIT(7)
#define WL_STATUS_GIO_MASTER BIT(19) /* DMA is outstanding */

#define WL_EEC	       0x00010
#define WL_EEC_AUTO_RD BIT(9) /* the NVM has been loaded */

#define WL_CTRL_EXT		0x00018
#define WL_CTRL_EXT_MUST_SET	BIT(22)
#define WL_CTRL_EXT_MUST_CLEAR	BIT(23)
#define WL_CTRL_EXT_EIAME	BIT(24) /* mask IAM on an MSI-X message */
#define WL_CTRL_EXT_IAME	BIT(27) /* mask IAM on access to ICR */
#define WL_CTRL_EXT_DRV_LOAD	BIT(28)
#define WL_CTRL_EXT_PBA_SUPPORT BIT(31)

#define WL_MDIC		     0x00020
#define WL_MDIC_DATA	     GENMASK(15, 0)
#define WL_MDIC_REG	     GENMASK(20, 16)
#define WL_MDIC_INTERNAL_PHY BIT(21)
#define WL_MDIC_WRITE	     BIT(26)
#define WL_MDIC_READ	     BIT(27)
#define WL_MDIC_READY	     BIT(28)
#define WL_MDIC_ERROR	     BIT(30)

#define WL_EXTCNF_CTRL	       0x00f00
#define WL_EXTCNF_CTRL_MDIO_SW BIT(5) /* the driver owns the PHY */

#define WL_GCR			 0x05b00
#define WL_GCR_ERRATA		 BIT(22)
#define WL_GCR_L1_WITHOUT_L0S_RX BIT(27)

#define WL_GCR2	       0x05b64
#define WL_GCR2_ERRATA BIT(0)

/* Interrupts. ICR, IMS, IMC, EIAC and IAM all take the WL_INT_* bits. */

#define WL_ICR	0x000c0
#define WL_ITR	0x000c4
#define WL_IMS	0x000d0
#define WL_IMC	0x000d8
#define WL_EIAC 0x000dc
#define WL_IAM	0x000e0

#define WL_INT_LSC    BIT(2)
#define WL_INT_RXO    BIT(6)
#define WL_INT_MDAC   BIT(9)
#define WL_INT_SRPD   BIT(16)
#define WL_INT_ACK    BIT(17)
#define WL_INT_MNG    BIT(18)
#define WL_INT_RXQ(q) BIT(20 + (q))
#define WL_INT_TXQ(q) BIT(22 + (q))
#define WL_INT_OTHER  BIT(24)
#define WL_INT_ALL    GENMASK(31, 0)

#define WL_IVAR		    0x000e4
#define WL_IVAR_VALID	    BIT(3)
#define WL_IVAR_RXQ(q, v)   ((WL_IVAR_VALID | (v)) << (4 * (q)))
#define WL_IVAR_TXQ(q, v)   ((WL_IVAR_VALID | (v)) << (8 + 4 * (q)))
#define WL_IVAR_OTHER(v)    ((WL_IVAR_VALID | (v)) << 16)
#define WL_IVAR_TX_EVERY_WB BIT(31)

#define WL_EITR(v)	(0x000e8 + 4 * (v))
#define WL_EITR_UNIT_NS 256

/* Descriptor rings: the same block of registers for each. */

#define WL_RX_RING(q) (0x02800 + 0x100 * (q))
#define WL_TX_RING(q) (0x03800 + 0x100 * (q))
#define WL_RING_BAL   0x00
#define WL_RING_BAH   0x04
#define WL_RING_LEN   0x08
#define WL_RING_HEAD  0x10
#define WL_RING_TAIL  0x18

/* Receive */

#define WL_RCTL		   0x00100
#define WL_RCTL_EN	   BIT(1)
#define WL_RCTL_UPE	   BIT(3) /* all unicast */
#define WL_RCTL_MPE	   BIT(4) /* all multicast */
#define WL_RCTL_BAM	   BIT(15) /* broadcast */
#define WL_RCTL_BSIZE_2048 0
#define WL_RCTL_SECRC	   BIT(26) /* strip the FCS */

#define WL_RDTR 0x02820
#define WL_RADV 0x0282c
#define WL_MRQC 0x05818

#define WL_RFCTL	 0x05008
#define WL_RFCTL_ACK_DIS BIT(12)
#define WL_RFCTL_EXSTEN	 BIT(15) /* extended descriptors */

#define WL_MTA(i)    (0x05200 + 4 * (i))
#define WL_MTA_COUNT 128

#define WL_RAL(i)   (0x05400 + 8 * (i))
#define WL_RAH(i)   (0x05404 + 8 * (i))
#define WL_RAH_AV   BIT(31)
#define WL_RA_COUNT 15 /* the sixteenth is the firmware's */

/* Transmit */

#define WL_TCTL		   0x00400
#define WL_TCTL_EN	   BIT(1)
#define WL_TCTL_PSP	   BIT(3) /* pad short frames */
#define WL_TCTL_CT	   GENMASK(11, 4)
#define WL_TCTL_CT_802_3   15
#define WL_TCTL_COLD	   GENMASK(21, 12)
#define WL_TCTL_COLD_802_3 63
#define WL_TCTL_RTLC	   BIT(24) /* retry after a late collision */

#define WL_TXDCTL(q)	  (0x03828 + 0x100 * (q))
#define WL_TXDCTL_WTHRESH GENMASK(21, 16)
#define WL_TXDCTL_ERRATA  BIT(22)
#define WL_TXDCTL_GRAN	  BIT(24) /* thresholds count descriptors */

#define WL_TARC(q)	    (0x03840 + 0x100 * (q))
#define WL_TARC_ENABLE	    BIT(10)
#define WL_TARC0_ERRATA	    BIT(26)
#define WL_TARC0_MUST_CLEAR GENMASK(30, 27)

#define WL_HW_QUEUES 2

/* Counters, cleared by reading */

#define WL_CRCERRS 0x04000
#define WL_MPC	   0x04010
#define WL_MPRC	   0x0407c
#define WL_ROC	   0x040ac

/* The extended receive descriptor. Write-back replaces the address. */
struct wirelat_rx_desc {
	__le64 addr;
	__le32 status;
	__le16 len;
	__le16 vlan;
};

#define WL_RXD_DD  BIT(0)
#define WL_RXD_EOP BIT(1)
#define WL_RXD_CE  BIT(24) /* CRC or alignment */
#define WL_RXD_SE  BIT(25) /* symbol */
#define WL_RXD_SEQ BIT(26) /* sequence */
#define WL_RXD_CXE BIT(28) /* carrier extension */
#define WL_RXD_RXE BIT(31) /* data */

#define WL_RXD_ERRORS \
	(WL_RXD_CE | WL_RXD_SE | WL_RXD_SEQ | WL_RXD_CXE | WL_RXD_RXE)

/* The legacy transmit descriptor. */
struct wirelat_tx_desc {
	__le64 addr;
	__le32 cmd_len;
	__le32 status;
};

#define WL_TXD_EOP  BIT(24)
#define WL_TXD_IFCS BIT(25) /* append the FCS */
#define WL_TXD_RS   BIT(27) /* write WL_TXD_DD back */

#define WL_TXD_DD BIT(0)

#endif /* WIRELAT_REGS_H */
