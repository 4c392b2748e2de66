/* SPDX-License-Identifier: GPL-2.0 */
/* The 82574L's registers and descriptors, under Intel's names. */

#ifndef WIRELAT_REGS_H
#define WIRELAT_REGS_H

#include <linux/bits.h>
#include <linux/types.h>

#define WL_DEVICE_82574L  0x10d3
#define WL_DEVICE_82574LA 0x10f6

#define WL_QUEUES 2

/* General control */

#define WL_CTRL			   0x00000
#define WL_CTRL_FD		   BIT(0)
#define WL_CTRL_GIO_MASTER_DISABLE BIT(2)
#define WL_CTRL_SLU		   BIT(6) /* take the link from the PHY */
#define WL_CTRL_SPEED_100	   BIT(8)
#define WL_CTRL_SPEED_1000	   BIT(9)
#define WL_CTRL_FRCSPD		   BIT(11)
#define WL_CTRL_FRCDPLX		   BIT(12)
#define WL_CTRL_RST		   BIT(26)
#define WL_CTRL_RFCE		   BIT(27) /* obey pause frames */
#define WL_CTRL_TFCE		   BIT(28) /* send pause frames */
#define WL_CTRL_MUST_CLEAR	   BIT(29)
#define WL_CTRL_VME		   BIT(30) /* strip and insert VLAN tags */

#define WL_STATUS	     0x00008
#define WL_STATUS_FD	     BIT(0)
#define WL_STATUS_LU	     BIT(1)
#define WL_STATUS_TXOFF	     BIT(4) /* paused by the other end */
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

/* Beside the standard PHY registers, on page 0 */
#define WL_PHY_RX_ERRORS   21
#define WL_PHY_IDLE_ERRORS GENMASK(7, 0) /* in MII_STAT1000 */

#define WL_VET 0x00038

#define WL_PBA	     0x01000 /* divides 40 KiB between the two FIFOs */
#define WL_PBA_RX_KB GENMASK(15, 0)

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

#define WL_INT_TXDW   BIT(0) /* without MSI-X */
#define WL_INT_LSC    BIT(2)
#define WL_INT_RXO    BIT(6)
#define WL_INT_RXT0   BIT(7) /* without MSI-X */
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

#define WL_EITR(v)     (0x000e8 + 4 * (v))
#define WL_ITR_UNIT_NS 256
#define WL_ITR_MAX     0xffff

/* Descriptor rings: the same block of registers for each. */

#define WL_RX_RING(q) (0x02800 + 0x100 * (q))
#define WL_TX_RING(q) (0x03800 + 0x100 * (q))
#define WL_RING_BAL   0x00
#define WL_RING_BAH   0x04
#define WL_RING_LEN   0x08
#define WL_RING_HEAD  0x10
#define WL_RING_TAIL  0x18
#define WL_DESC_LEN   16

/* Receive */

#define WL_RCTL		0x00100
#define WL_RCTL_EN	BIT(1)
#define WL_RCTL_UPE	BIT(3) /* all unicast */
#define WL_RCTL_MPE	BIT(4) /* all multicast */
#define WL_RCTL_LPE	BIT(5) /* long packets */
#define WL_RCTL_LBM_MAC BIT(6) /* loopback */
#define WL_RCTL_BAM	BIT(15) /* broadcast */
#define WL_RCTL_SECRC	BIT(26) /* strip the FCS */
#define WL_RCTL_FLXBUF	GENMASK(30, 27) /* the buffer size in KiB; 0 for 2 */

#define WL_RX_BUFFER_UNIT    1024
#define WL_RX_BUFFER_DEFAULT 2048
#define WL_RX_BUFFER_MAX     15360

/* The longest frames that the NIC accepts, without and with WL_RCTL_LPE. */
#define WL_RX_SHORT_LEN 1522
#define WL_RX_LONG_LEN	16384

#define WL_RDTR 0x02820
#define WL_RADV 0x0282c

#define WL_RXCSUM	 0x05000
#define WL_RXCSUM_IPOFLD BIT(8)
#define WL_RXCSUM_TUOFLD BIT(9)
#define WL_RXCSUM_PCSD	 BIT(13) /* the RSS hash replaces the raw checksum */

#define WL_MRQC		 0x05818
#define WL_MRQC_RSS	 BIT(0)
#define WL_MRQC_TCP_IPV4 BIT(16)
#define WL_MRQC_IPV4	 BIT(17)
#define WL_MRQC_TCP_IPV6 BIT(18)
#define WL_MRQC_IPV6	 BIT(20)

#define WL_RETA		    0x05c00
#define WL_RETA_QUEUE_SHIFT 7 /* in each byte */
#define WL_RSS_TABLE_LEN    128
#define WL_RSSRK	    0x05c80
#define WL_RSS_KEY_LEN	    40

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

/* The NIC pads frames to Ethernet's minimum, but only from this length on. */
#define WL_TX_MIN_LEN 17
/* An offloaded frame's headers must end within so many bytes. */
#define WL_TX_MAX_HEADERS 240

/* Flow control */

#define WL_FCAL	      0x00028
#define WL_FCAL_PAUSE 0x00c28001 /* with FCAH, 01:80:c2:00:00:01 */
#define WL_FCAH	      0x0002c
#define WL_FCAH_PAUSE 0x0100
#define WL_FCT	      0x00030
#define WL_FCTTV      0x00170 /* the pause to ask for, in 512 bit times */
#define WL_FCRTL      0x02160
#define WL_FCRTL_XONE BIT(31)
#define WL_FCRTH      0x02168
#define WL_FCRT_BYTES GENMASK(15, 3)

/* Counters, cleared by reading */

#define WL_CRCERRS  0x04000
#define WL_ALGNERRC 0x04004
#define WL_MPC	    0x04010
#define WL_ECOL	    0x04018
#define WL_LATECOL  0x04020
#define WL_COLC	    0x04028
#define WL_XONRXC   0x04048
#define WL_XONTXC   0x0404c
#define WL_XOFFRXC  0x04050
#define WL_XOFFTXC  0x04054
#define WL_MPRC	    0x0407c
#define WL_RNBC	    0x040a0
#define WL_ROC	    0x040ac

/* The extended receive descriptor. */
union wirelat_rx_desc {
	struct {
		__le64 addr;
		__le64 zero;
	} posted;
	struct {
		__le32 rss_info;
		__le32 rss_hash;
		__le32 status;
		__le16 len;
		__le16 vlan;
	} done;
};

#define WL_RXD_RSS_TYPE GENMASK(3, 0)

#define WL_RSS_NONE	0
#define WL_RSS_TCP_IPV4 1
#define WL_RSS_IPV4	2
#define WL_RSS_TCP_IPV6 3
#define WL_RSS_IPV6_EX	4
#define WL_RSS_IPV6	5

#define WL_RXD_DD    BIT(0)
#define WL_RXD_EOP   BIT(1)
#define WL_RXD_VP    BIT(3) /* a VLAN tag was stripped */
#define WL_RXD_UDPCS BIT(4) /* the checksum was checked */
#define WL_RXD_TCPCS BIT(5)
#define WL_RXD_CE    BIT(24) /* CRC or alignment */
#define WL_RXD_SE    BIT(25) /* symbol */
#define WL_RXD_SEQ   BIT(26) /* sequence */
#define WL_RXD_CXE   BIT(28) /* carrier extension */
#define WL_RXD_TCPE  BIT(29) /* TCP or UDP checksum */
#define WL_RXD_IPE   BIT(30) /* IPv4 checksum */
#define WL_RXD_RXE   BIT(31) /* data */

#define WL_RXD_ERRORS \
	(WL_RXD_CE | WL_RXD_SE | WL_RXD_SEQ | WL_RXD_CXE | WL_RXD_RXE)

/* Tells the NIC where the next frame's checksums are, and how to segment it. */
struct wirelat_tx_context {
	u8 ip_start;
	u8 ip_check;
	__le16 ip_end;
	u8 l4_start;
	u8 l4_check;
	__le16 l4_end;
	__le32 cmd_len;
	u8 status;
	u8 header_len;
	__le16 mss;
};

/* A data descriptor is of the legacy kind unless it has WL_TXD_DEXT. */
union wirelat_tx_desc {
	struct {
		__le64 addr;
		__le32 cmd_len;
		__le32 options;
	} data;
	struct wirelat_tx_context context;
};

/* cmd_len */
#define WL_TXD_DATA BIT(20) /* with WL_TXD_DEXT: not a context */
#define WL_TXD_EOP  BIT(24)
#define WL_TXD_IFCS BIT(25) /* append the FCS */
#define WL_TXD_TSE  BIT(26) /* segment */
#define WL_TXD_RS   BIT(27) /* write WL_TXD_DD back */
#define WL_TXD_DEXT BIT(29)
#define WL_TXD_VLE  BIT(30) /* insert WL_TXD_VLAN */

#define WL_TXD_CONTEXT_TCP  BIT(24)
#define WL_TXD_CONTEXT_IPV4 BIT(25)

/* options */
#define WL_TXD_DD   BIT(0)
#define WL_TXD_IXSM BIT(8) /* insert the IPv4 checksum */
#define WL_TXD_TXSM BIT(9) /* insert the TCP or UDP checksum */
#define WL_TXD_VLAN GENMASK(31, 16)

#endif /* WIRELAT_REGS_H */
