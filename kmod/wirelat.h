/* SPDX-License-Identifier: GPL-2.0 */
/* Intel 82574L driver with native XDP and AF_XDP zero-copy.
 *
 * Who may touch what:
 *  - an RX ring belongs to the owner of its NAPI instance;
 *  - a TX ring, which the stack, XDP and AF_XDP share, is filled and cleaned
 *    under its netdev queue's lock;
 *  - configuration and the PHY are under RTNL.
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

#define WIRELAT_QUEUES	 1
#define WIRELAT_RX_DESCS 256
#define WIRELAT_TX_DESCS 512

/* The NIC is told that its buffers hold 2048 bytes, though a 2048-byte UMEM
 * chunk leaves 1792 at most. What keeps it inside is that long packets stay
 * disabled: it then discards anything longer than this before any DMA.
 */
#define WIRELAT_RX_MAX_LEN (VLAN_ETH_FRAME_LEN + ETH_FCS_LEN)

#define WIRELAT_RX_VECTOR(q) (2 * (q))
#define WIRELAT_TX_VECTOR(q) (2 * (q) + 1)
#define WIRELAT_LINK_VECTOR  (2 * WIRELAT_QUEUES)
#define WIRELAT_VECTORS	     (WIRELAT_LINK_VECTOR + 1)

enum wirelat_rx_stat {
	WIRELAT_RX_PACKETS,
	WIRELAT_RX_BYTES,
	WIRELAT_RX_ERRORS,
	WIRELAT_RX_DROPPED,
	WIRELAT_RX_POLLS,
	WIRELAT_RX_STARVED,
	WIRELAT_RX_XDP_DROP,
	WIRELAT_RX_XDP_TX,
	WIRELAT_RX_XDP_REDIRECT,
	WIRELAT_RX_XDP_ERRORS,
	WIRELAT_RX_STATS
};

enum wirelat_tx_stat {
	WIRELAT_TX_PACKETS,
	WIRELAT_TX_BYTES,
	WIRELAT_TX_DROPPED,
	WIRELAT_TX_DOORBELLS,
	WIRELAT_TX_XDP_XMIT,
	WIRELAT_TX_XSK,
	WIRELAT_TX_STATS
};

enum wirelat_hw_stat {
	WIRELAT_HW_CRC_ERRORS,
	WIRELAT_HW_MISSED,
	WIRELAT_HW_MULTICAST,
	WIRELAT_HW_OVERSIZE,
	WIRELAT_HW_STATS
};

/**
 * struct wirelat_rx - a receive ring
 * @descs: the descriptors
 * @pages: each descriptor's buffer, without @xsk_pool
 * @xsk_buffs: each descriptor's buffer, with @xsk_pool
 * @xsk_pool: the source of buffers while a zero-copy socket is bound
 * @page_pool: the source otherwise; always kept, so that unbinding cannot fail
 * @next_to_clean: the oldest posted buffer, and its frame's number in traces
 * @next_to_use: the first descriptor without a buffer
 * @serves_tx: a poll is due that reaps TX too, and then unmasks the TX vector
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
	struct wirelat_rx_desc *descs;
	union {
		struct page **pages;
		struct xdp_buff **xsk_buffs;
	};
	struct xsk_buff_pool *xsk_pool;
	struct page_pool *page_pool;
	u32 next_to_clean;
	u32 next_to_use;
	bool serves_tx;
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
 * @mem: the descriptors, and room to pad short frames
 * @slots: what to release when each descriptor completes
 * @txq: the stack's queue, whose lock guards all of this
 * @xsk_pool: the pool to transmit from; NULL while the ring is stopped
 * @next_to_clean: the oldest descriptor in flight
 * @next_to_use: the first free descriptor
 * @stack_used: how many of the descriptors in flight carry skbs
 * @seq: the next frame's number in traces
 * @doorbell_seq: @seq at the last doorbell
 * @running: whether the ring takes frames
 * @watched: the descriptor that the last check for a hang found unsent
 * @watched_since: when a check first found it so
 * @regs: the ring's block of registers
 * @syncp: guards @stats
 * @stats: counters, by enum wirelat_tx_stat
 * @napi: scheduled by the TX vector; apart from RX, so that a completion never
 *	polls a frame ahead of the frame's own interrupt
 * @dma: bus address of @mem
 */
struct wirelat_tx {
	struct wirelat_tx_mem *mem;
	struct wirelat_tx_slot *slots;
	struct netdev_queue *txq;
	struct xsk_buff_pool *xsk_pool;
	u32 next_to_clean;
	u32 next_to_use;
	u32 stack_used;
	u32 seq;
	u32 doorbell_seq;
	bool running;
	u32 watched;
	unsigned long watched_since;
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
 * struct wirelat - one NIC
 * @regs: BAR 0
 * @netdev: the interface
 * @pdev: the PCI function
 * @xdp_prog: the attached program, or NULL
 * @running: whether the MAC is set up; written under the address list lock
 * @queues: the queue pairs
 * @link_work: follows the link and collects the MAC's counters
 * @reset_work: recovers from a TX timeout
 * @hw_stats_lock: guards @hw_stats
 * @hw_stats: totals of the MAC's counters, by enum wirelat_hw_stat
 * @irq_names: the vectors' names in /proc/interrupts
 */
struct wirelat {
	void __iomem *regs;
	struct net_device *netdev;
	struct pci_dev *pdev;
	struct bpf_prog __rcu *xdp_prog;
	bool running;
	struct wirelat_queue queues[WIRELAT_QUEUES];
	struct delayed_work link_work;
	struct work_struct reset_work;
	spinlock_t hw_stats_lock; /* guards hw_stats */
	u64 hw_stats[WIRELAT_HW_STATS];
	char irq_names[WIRELAT_VECTORS][IFNAMSIZ + 16];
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
void wirelat_get_stats64(struct net_device *netdev,
			 struct rtnl_link_stats64 *stats);

/* wirelat_hw.c */
int wirelat_hw_lock_phy(struct wirelat *wl);
void wirelat_hw_unlock_phy(struct wirelat *wl);
int wirelat_hw_reset(struct wirelat *wl);
void wirelat_hw_configure(struct wirelat *wl);
void wirelat_hw_set_ring(void __iomem *regs, dma_addr_t dma, u32 bytes);
void wirelat_hw_enable_tx(struct wirelat *wl, u16 queue);
void wirelat_hw_enable_rx(struct wirelat *wl);
void wirelat_hw_get_address(struct wirelat *wl, u8 *addr);
void wirelat_hw_collect_stats(struct wirelat *wl);

/* wirelat_irq.c */
int wirelat_irq_request(struct wirelat *wl);
void wirelat_irq_free(struct wirelat *wl);
void wirelat_irq_configure(struct wirelat *wl);

/* wirelat_link.c */
void wirelat_link_init(struct wirelat *wl);
int wirelat_link_negotiate(struct wirelat *wl);
int wirelat_link_bring_up(struct wirelat *wl);
void wirelat_link_start(struct wirelat *wl);
void wirelat_link_stop(struct wirelat *wl);

/* wirelat_netdev.c */
void wirelat_netdev_init(struct wirelat *wl);
void wirelat_start(struct wirelat *wl);
void wirelat_stop(struct wirelat *wl);

/* wirelat_rx.c */
void wirelat_rx_init(struct wirelat_queue *q);
int wirelat_rx_register(struct wirelat_queue *q, struct xdp_rxq_info *rxq,
			enum xdp_mem_type type, void *allocator);
int wirelat_rx_alloc(struct wirelat_queue *q);
void wirelat_rx_free(struct wirelat_queue *q);
void wirelat_rx_start(struct wirelat_queue *q);
void wirelat_rx_stop(struct wirelat_queue *q);
void wirelat_rx_drain(struct wirelat_queue *q);
u32 wirelat_rx_completed_seq(const struct wirelat_rx *rx);

/* wirelat_tx.c */
void wirelat_tx_init(struct wirelat_queue *q);
int wirelat_tx_alloc(struct wirelat_queue *q);
void wirelat_tx_free(struct wirelat_queue *q);
void wirelat_tx_start(struct wirelat_queue *q);
void wirelat_tx_stop(struct wirelat_queue *q);
void wirelat_tx_drain(struct wirelat_queue *q);
netdev_tx_t wirelat_start_xmit(struct sk_buff *skb, struct net_device *netdev);
int wirelat_xdp_xmit(struct net_device *netdev, int n,
		     struct xdp_frame **frames, u32 flags);
int wirelat_tx_reflect(struct wirelat_queue *q, struct xdp_frame *frame);
void wirelat_tx_flush(struct wirelat_queue *q);
bool wirelat_tx_is_stuck(struct wirelat_queue *q);
int wirelat_tx_service(struct wirelat_queue *q, int budget);

/* wirelat_xdp.c */
int wirelat_bpf(struct net_device *netdev, struct netdev_bpf *bpf);
int wirelat_xsk_wakeup(struct net_device *netdev, u32 queue, u32 flags);

#endif /* WIRELAT_H */
