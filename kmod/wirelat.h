/* SPDX-License-Identifier: GPL-2.0 */
/* Intel 82574L driver with native XDP and AF_XDP zero-copy.
 *
 * Who may touch what:
 *  - an RX ring belongs to the owner of its NAPI instance;
 *  - a TX ring, which the stack, XDP and AF_XDP share, is filled and cleaned
 *    under its netdev queue's lock, which an interrupt handler may only try;
 *  - the PHY belongs to the link work, and to RTNL while that is stopped;
 *  - everything else is configuration, under RTNL.
 *
 * Ring positions run freely and are masked where they are used.
 */

#ifndef WIRELAT_H
#define WIRELAT_H

#include <linux/if_vlan.h>
#include <linux/io.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <linux/u64_stats_sync.h>
#include <net/xdp.h>

#include "wirelat_compat.h"
#include "wirelat_regs.h"

/* Ring sizes are powers of two. Memory is always taken for the largest. */
#define WIRELAT_MAX_DESCS	 4096
#define WIRELAT_MIN_RX_DESCS	 64
#define WIRELAT_MIN_TX_DESCS	 256
#define WIRELAT_DEFAULT_RX_DESCS 256
#define WIRELAT_DEFAULT_TX_DESCS 512

#define WIRELAT_MAX_MTU 9000
/* What a frame may hold beside its MTU. The FCS never reaches memory. */
#define WIRELAT_FRAME_OVERHEAD (ETH_HLEN + 2 * VLAN_HLEN)
#define WIRELAT_MAX_FRAME      (WIRELAT_MAX_MTU + WIRELAT_FRAME_OVERHEAD)
#define WIRELAT_XSK_MAX_FRAGS  (WL_RX_LONG_LEN / WL_RX_BUFFER_UNIT)

#define WIRELAT_RX_HEADROOM (XDP_PACKET_HEADROOM + NET_IP_ALIGN)
#define WIRELAT_RX_PAGE_ROOM \
	((u32)SKB_WITH_OVERHEAD(PAGE_SIZE - WIRELAT_RX_HEADROOM))

#define WIRELAT_MAX_VECTORS (2 * WL_QUEUES + 1)

enum wirelat_rx_stat {
	WIRELAT_RX_PACKETS,
	WIRELAT_RX_BYTES,
	WIRELAT_RX_ERRORS,
	WIRELAT_RX_DROPPED,
	WIRELAT_RX_CSUM_BAD,
	WIRELAT_RX_POLLS,
	WIRELAT_RX_ALLOC_FAILED,
	WIRELAT_RX_STARVED,
	WIRELAT_RX_XDP_DROP,
	WIRELAT_RX_XDP_TX,
	WIRELAT_RX_XDP_REDIRECT,
	WIRELAT_RX_XDP_ERRORS,
	WIRELAT_RX_XSK,
	WIRELAT_RX_STATS
};

enum wirelat_tx_stat {
	WIRELAT_TX_PACKETS,
	WIRELAT_TX_BYTES,
	WIRELAT_TX_DROPPED,
	WIRELAT_TX_DOORBELLS,
	WIRELAT_TX_TSO,
	WIRELAT_TX_XDP_XMIT,
	WIRELAT_TX_XSK,
	WIRELAT_TX_STATS
};

enum wirelat_hw_stat {
	WIRELAT_HW_CRC_ERRORS,
	WIRELAT_HW_ALIGN_ERRORS,
	WIRELAT_HW_MISSED,
	WIRELAT_HW_NO_BUFFER,
	WIRELAT_HW_MULTICAST,
	WIRELAT_HW_OVERSIZE,
	WIRELAT_HW_RX_XON,
	WIRELAT_HW_RX_XOFF,
	WIRELAT_HW_TX_XON,
	WIRELAT_HW_TX_XOFF,
	WIRELAT_HW_COLLISIONS,
	WIRELAT_HW_LATE_COLLISIONS,
	WIRELAT_HW_EXCESS_COLLISIONS,
	WIRELAT_HW_STATS
};

/**
 * struct wirelat_rx - a receive ring
 * @descs: the descriptors
 * @pages: each descriptor's buffer, without @xsk_pool
 * @xsk_buffs: each descriptor's buffer, with @xsk_pool
 * @xsk_pool: the source of buffers while a zero-copy socket is bound
 * @page_pool: the source otherwise, and of copies; kept while the NIC is open
 * @next_to_clean: the oldest posted buffer
 * @next_to_use: the first descriptor without a buffer
 * @mask: the ring's size less one
 * @max_len: the longest frame to accept
 * @min_posted: with fewer buffers, the NIC may be unable to finish a frame
 * @causes: the interrupts that the poll unmasks when it is done
 * @serves_tx: whether the poll looks after the TX ring too
 * @polling: such a poll is due, so the TX interrupt may stay masked
 * @regs: the ring's block of registers
 * @syncp: guards @stats
 * @stats: counters, by enum wirelat_rx_stat
 * @napi: scheduled by the RX vector, and run by busy-polling sockets
 * @page_rxq: what XDP knows about buffers from @page_pool
 * @xsk_rxq: what XDP knows about buffers from @xsk_pool
 * @refill_timer: polls a ring that has no buffers and so gets no interrupts
 * @dma: bus address of @descs
 */
struct wirelat_rx {
	union wirelat_rx_desc *descs;
	union {
		struct page **pages;
		struct xdp_buff **xsk_buffs;
	};
	struct xsk_buff_pool *xsk_pool;
	struct page_pool *page_pool;
	u32 next_to_clean;
	u32 next_to_use;
	u32 mask;
	u32 max_len;
	u32 min_posted;
	u32 causes;
	bool serves_tx;
	bool polling;
	void __iomem *regs;
	struct u64_stats_sync syncp;
	u64_stats_t stats[WIRELAT_RX_STATS];
	struct napi_struct napi;
	struct xdp_rxq_info page_rxq;
	struct xdp_rxq_info xsk_rxq;
	struct timer_list refill_timer;
	dma_addr_t dma;
};

/**
 * struct wirelat_tx - a transmit ring
 * @descs: the descriptors
 * @slots: what to release when each descriptor completes
 * @txq: the stack's queue, whose lock guards all of this
 * @xsk_pool: the pool to transmit from; NULL while the ring is stopped
 * @next_to_clean: the oldest descriptor in flight
 * @next_to_use: the first free descriptor
 * @mask: the ring's size less one
 * @stack_used: how many of the descriptors in flight carry skbs
 * @max_len: the longest frame that is safe to give to the NIC
 * @seq: the next frame's number in traces
 * @doorbell_seq: @seq at the last doorbell
 * @cause: the interrupt that @napi unmasks; 0 if the RX vector takes it
 * @running: whether the ring takes frames
 * @waiting: nothing has completed since the last check found frames in flight
 * @regs: the ring's block of registers
 * @syncp: guards @stats
 * @stats: counters, by enum wirelat_tx_stat
 * @napi: scheduled by the TX vector; apart from RX, so that a completion never
 *	polls a frame ahead of the frame's own interrupt
 * @dma: bus address of @descs
 */
struct wirelat_tx {
	union wirelat_tx_desc *descs;
	struct wirelat_tx_slot *slots;
	struct netdev_queue *txq;
	struct xsk_buff_pool *xsk_pool;
	u32 next_to_clean;
	u32 next_to_use;
	u32 mask;
	u32 stack_used;
	u32 max_len;
	u32 seq;
	u32 doorbell_seq;
	u32 cause;
	bool running;
	bool waiting;
	void __iomem *regs;
	struct u64_stats_sync syncp;
	u64_stats_t stats[WIRELAT_TX_STATS];
	struct napi_struct napi;
	dma_addr_t dma;
};

struct wirelat_queue {
	struct wirelat *wl;
	u16 index;
	struct wirelat_rx rx;
	struct wirelat_tx tx ____cacheline_aligned_in_smp;
};

/**
 * struct wirelat_link_request - the link that the user asks for
 * @autoneg: whether to negotiate
 * @advertise: the modes to offer if so, as in MII_ADVERTISE
 * @advertise_1000: whether to offer gigabit too
 * @speed: the speed to force otherwise
 * @duplex: the duplex to force otherwise
 * @pause: FLOW_CTRL_RX and FLOW_CTRL_TX
 * @pause_autoneg: whether @pause is an offer rather than an order
 */
struct wirelat_link_request {
	bool autoneg;
	u16 advertise;
	bool advertise_1000;
	u32 speed;
	u8 duplex;
	u8 pause;
	bool pause_autoneg;
};

/**
 * struct wirelat_link - the link
 * @request: what the user asks for
 * @speed: what came of it, or SPEED_UNKNOWN
 * @duplex: likewise, or DUPLEX_UNKNOWN
 * @partner: the other end's offer, as in MII_LPA
 * @partner_1000: its gigabit offer, as in MII_STAT1000
 * @phy_hangs: how many checks in a row have found the PHY hung
 * @next_check: when to look for hangs again, in jiffies
 * @work: follows the link, looks for hangs and collects the MAC's counters
 */
struct wirelat_link {
	struct wirelat_link_request request;
	int speed;
	u8 duplex;
	u16 partner;
	u16 partner_1000;
	u8 phy_hangs;
	unsigned long next_check;
	struct delayed_work work;
};

/**
 * struct wirelat - one NIC
 * @regs: BAR 0
 * @netdev: the interface
 * @pdev: the PCI function
 * @xdp_prog: the attached program, or NULL
 * @zeros_dma: bus address of the bytes that pad a short frame
 * @queue_count: how many queue pairs are in use
 * @max_queues: how many there are vectors for
 * @running: whether the MAC is set up; written under the address list lock
 * @suspended: whether the NIC is asleep, failed or being reset by the PCI core
 * @queues: the queue pairs
 * @rx_descs: the size of an RX ring
 * @tx_descs: the size of a TX ring
 * @rx_buffer_len: how much the NIC writes to one buffer, on any queue
 * @rx_usecs: the least time between two RX interrupts
 * @tx_usecs: the same for TX, where it has a vector of its own
 * @shared_vectors: whether the user wants RX and TX on one vector
 * @loopback: whether the MAC receives what it sends
 * @rss_key: the Toeplitz key
 * @rss_table: the queue for each value of the hash's low bits
 * @link: the link
 * @reset_work: recovers from a hang
 * @resets: how often it has
 * @hw_stats_lock: guards @hw_stats
 * @hw_stats: totals of the MAC's counters, by enum wirelat_hw_stat
 * @irq_names: the vectors' names in /proc/interrupts
 */
struct wirelat {
	void __iomem *regs;
	struct net_device *netdev;
	struct pci_dev *pdev;
	struct bpf_prog __rcu *xdp_prog;
	dma_addr_t zeros_dma;
	u32 queue_count;
	u32 max_queues;
	bool running;
	bool suspended;
	struct wirelat_queue queues[WL_QUEUES];
	u32 rx_descs;
	u32 tx_descs;
	u32 rx_buffer_len;
	u32 rx_usecs;
	u32 tx_usecs;
	bool shared_vectors;
	bool loopback;
	u8 rss_key[WL_RSS_KEY_LEN];
	u8 rss_table[WL_RSS_TABLE_LEN];
	struct wirelat_link link;
	struct work_struct reset_work;
	u64 resets;
	spinlock_t hw_stats_lock; /* guards hw_stats */
	u64 hw_stats[WIRELAT_HW_STATS];
	char irq_names[WIRELAT_MAX_VECTORS][IFNAMSIZ + 16];
};

static inline u32 wirelat_read(struct wirelat *wl, u32 reg)
{
	return readl(wl->regs + reg);
}

static inline void wirelat_write(struct wirelat *wl, u32 reg, u32 value)
{
	writel(value, wl->regs + reg);
}

static inline void wirelat_modify(struct wirelat *wl, u32 reg, u32 clear,
				  u32 set)
{
	wirelat_write(wl, reg, (wirelat_read(wl, reg) & ~clear) | set);
}

static inline bool wirelat_is_jumbo(const struct wirelat *wl)
{
	return wl->netdev->mtu > ETH_DATA_LEN;
}

static inline u32 wirelat_frame_len(const struct wirelat *wl)
{
	return wl->netdev->mtu + WIRELAT_FRAME_OVERHEAD;
}

static inline bool wirelat_shares_vectors(const struct wirelat *wl)
{
	return wl->shared_vectors || !wl->pdev->msix_enabled;
}

static inline void wirelat_rx_count(struct wirelat_rx *rx,
				    enum wirelat_rx_stat stat, u32 n)
{
	u64_stats_update_begin(&rx->syncp);
	u64_stats_add(&rx->stats[stat], n);
	u64_stats_update_end(&rx->syncp);
}

static inline void wirelat_tx_count(struct wirelat_tx *tx,
				    enum wirelat_tx_stat stat, u32 n)
{
	u64_stats_update_begin(&tx->syncp);
	u64_stats_add(&tx->stats[stat], n);
	u64_stats_update_end(&tx->syncp);
}

/* wirelat_ethtool.c */
extern const struct ethtool_ops wirelat_ethtool_ops;

/* wirelat_filter.c */
void wirelat_filter_get_address(struct wirelat *wl, u8 *addr);
u32 wirelat_filter_configure(struct wirelat *wl);
void wirelat_rss_spread(struct wirelat *wl);
void wirelat_rss_configure(struct wirelat *wl);

/* wirelat_hw.c */
int wirelat_hw_reset(struct wirelat *wl);
void wirelat_hw_configure(struct wirelat *wl);
void wirelat_hw_set_ring(void __iomem *regs, dma_addr_t dma, u32 descs);
void wirelat_hw_enable_tx(struct wirelat *wl);
void wirelat_hw_enable_rx(struct wirelat *wl);

/* wirelat_irq.c */
int wirelat_irq_alloc(struct wirelat *wl);
int wirelat_irq_request(struct wirelat *wl);
void wirelat_irq_free(struct wirelat *wl);
void wirelat_irq_configure(struct wirelat *wl);
void wirelat_irq_throttle(struct wirelat *wl);
void wirelat_irq_unmask_tx(struct wirelat_queue *q);
void wirelat_irq_unmask_link(struct wirelat *wl);
void wirelat_irq_sync_link(struct wirelat *wl);

/* wirelat_link.c */
void wirelat_link_init(struct wirelat *wl);
void wirelat_link_start(struct wirelat *wl);
void wirelat_link_stop(struct wirelat *wl);
void wirelat_link_set_down(struct wirelat *wl);
int wirelat_link_change(struct wirelat *wl,
			const struct wirelat_link_request *request);

/* wirelat_netdev.c */
int wirelat_netdev_init(struct wirelat *wl);
void wirelat_start(struct wirelat *wl);
void wirelat_stop(struct wirelat *wl);

/* wirelat_phy.c */
int wirelat_phy_lock(struct wirelat *wl);
void wirelat_phy_unlock(struct wirelat *wl);
int wirelat_phy_read(struct wirelat *wl, u8 reg);
bool wirelat_phy_is_configured(struct wirelat *wl);
int wirelat_phy_configure(struct wirelat *wl);
u16 wirelat_phy_advertisement(const struct wirelat_link_request *request);
bool wirelat_phy_is_hung(struct wirelat *wl);

/* wirelat_rx.c */
u32 wirelat_rx_completed_seq(const struct wirelat_rx *rx);

/* wirelat_rx_setup.c */
int wirelat_rx_init(struct wirelat_queue *q);
int wirelat_rx_register(struct wirelat_queue *q, struct xdp_rxq_info *rxq,
			enum xdp_mem_type type, void *allocator);
int wirelat_rx_open(struct wirelat_queue *q);
void wirelat_rx_close(struct wirelat_queue *q);
u32 wirelat_rx_buffer_len(const struct wirelat *wl);
void wirelat_rx_start(struct wirelat_queue *q);
void wirelat_rx_stop(struct wirelat_queue *q);
void wirelat_rx_drain(struct wirelat_queue *q);

/* wirelat_stats.c */
void wirelat_stats_collect(struct wirelat *wl);
void wirelat_stats_read_rx(const struct wirelat_rx *rx, u64 *values);
void wirelat_stats_read_tx(const struct wirelat_tx *tx, u64 *values);
void wirelat_get_stats64(struct net_device *netdev,
			 struct rtnl_link_stats64 *stats);
int wirelat_stats_count(void);
void wirelat_stats_names(u8 *data);
void wirelat_get_ethtool_stats(struct net_device *netdev,
			       struct ethtool_stats *request, u64 *data);
void wirelat_get_pause_stats(struct net_device *netdev,
			     struct ethtool_pause_stats *stats);

/* wirelat_tx.c */
int wirelat_tx_init(struct wirelat_queue *q);
void wirelat_tx_start(struct wirelat_queue *q);
void wirelat_tx_stop(struct wirelat_queue *q);
void wirelat_tx_drain(struct wirelat_queue *q);
int wirelat_tx_service(struct wirelat_queue *q, int budget);
bool wirelat_tx_needs_poll(struct wirelat_queue *q);
bool wirelat_tx_is_stuck(struct wirelat_queue *q);

/* wirelat_tx_skb.c */
netdev_tx_t wirelat_start_xmit(struct sk_buff *skb, struct net_device *netdev);
netdev_features_t wirelat_features_check(struct sk_buff *skb,
					 struct net_device *netdev,
					 netdev_features_t features);

/* wirelat_tx_xdp.c */
int wirelat_xdp_xmit(struct net_device *netdev, int n,
		     struct xdp_frame **frames, u32 flags);
int wirelat_tx_reflect(struct wirelat_queue *q, struct xdp_frame *frame);
void wirelat_tx_flush(struct wirelat_queue *q);
void wirelat_tx_send_xsk(struct wirelat_queue *q);

/* wirelat_xdp.c */
int wirelat_bpf(struct net_device *netdev, struct netdev_bpf *bpf);
int wirelat_xsk_wakeup(struct net_device *netdev, u32 queue, u32 flags);

#endif /* WIRELAT_H */
