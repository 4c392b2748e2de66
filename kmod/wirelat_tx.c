// SPDX-License-Identifier: GPL-2.0
/* Transmit. The NIC has too few rings to give XDP its own, so the stack, XDP
 * and AF_XDP share one under the lock of the stack's queue.
 */

#include "wirelat.h"
#include "wirelat_trace.h"

/* The stack gets half of the ring and XDP with AF_XDP the other half, so that
 * neither can starve the other. A descriptor is always left empty.
 */
#define WIRELAT_TX_SHARE (WIRELAT_TX_DESCS / 2 - 1)
#define WIRELAT_TX_WAKE	 (WIRELAT_TX_SHARE * 3 / 4)

/* So much of the second half is kept from AF_XDP, for XDP_TX and redirects. */
#define WIRELAT_TX_XDP_RESERVE NAPI_POLL_WEIGHT
#define WIRELAT_TX_XSK_BATCH   32

#define WIRELAT_TX_STALL (3 * HZ)

/* The NIC pads frames to Ethernet's minimum, but only from this length on. */
#define WIRELAT_TX_MIN_LEN 17

struct wirelat_tx_mem {
	struct wirelat_tx_desc descs[WIRELAT_TX_DESCS];
	u8 padded[WIRELAT_TX_DESCS][WIRELAT_TX_MIN_LEN];
};

enum wirelat_tx_kind {
	WIRELAT_TX_KIND_SKB,
	WIRELAT_TX_KIND_XSK,
	WIRELAT_TX_KIND_FRAME, /* an xdp_frame that we mapped */
	WIRELAT_TX_KIND_POOL_FRAME, /* one that our page pool keeps mapped */
};

struct wirelat_tx_slot {
	enum wirelat_tx_kind kind;
	u32 len;
	dma_addr_t dma;
	union {
		struct sk_buff *skb;
		struct xdp_frame *frame;
	};
};

static u32 wirelat_tx_index(u32 position)
{
	return position % WIRELAT_TX_DESCS;
}

static u32 wirelat_tx_xdp_room(const struct wirelat_tx *tx)
{
	u32 used = tx->next_to_use - tx->next_to_clean;

	return WIRELAT_TX_SHARE - (used - tx->stack_used);
}

/* Pads a copy, since a UMEM frame's next bytes are not ours to send. */
static dma_addr_t wirelat_tx_pad(struct wirelat_tx *tx, u32 index,
				 const void *data, u32 len)
{
	u8 *padded = tx->mem->padded[index];

	memcpy_and_pad(padded, WIRELAT_TX_MIN_LEN, data, len, 0);

	return tx->dma + (padded - (u8 *)tx->mem);
}

/* Puts a frame on the ring. @data may be NULL unless wirelat_tx_wants_data(). */
static __always_inline struct wirelat_tx_slot *
wirelat_tx_post(struct wirelat_queue *q, enum wirelat_tx_kind kind,
		const void *data, dma_addr_t dma, u32 len)
{
	struct wirelat_tx *tx = &q->tx;
	u32 index = wirelat_tx_index(tx->next_to_use++);
	struct wirelat_tx_slot *slot = &tx->slots[index];

	/* Tracing may have been switched on since the caller asked. */
	if (trace_wirelat_tx_frame_enabled() && data)
		trace_wirelat_tx_frame(q->wl->netdev, q->index, tx->seq, data,
				       len);
	tx->seq++;

	slot->kind = kind;
	slot->len = len;
	slot->dma = dma;

	if (unlikely(len < WIRELAT_TX_MIN_LEN)) {
		dma = wirelat_tx_pad(tx, index, data, len);
		len = WIRELAT_TX_MIN_LEN;
	}
	tx->mem->descs[index] = (struct wirelat_tx_desc){
		.addr = cpu_to_le64(dma),
		.cmd_len = cpu_to_le32(WL_TXD_EOP | WL_TXD_IFCS | WL_TXD_RS |
				       len),
	};

	return slot;
}

static bool wirelat_tx_wants_data(u32 len)
{
	return trace_wirelat_tx_frame_enabled() ||
	       unlikely(len < WIRELAT_TX_MIN_LEN);
}

static void wirelat_tx_doorbell(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;

	if (tx->doorbell_seq == tx->seq)
		return;

	tx->doorbell_seq = tx->seq;
	wirelat_tx_count(tx, WIRELAT_TX_DOORBELLS, 1);

	/* Stamp first: the frames may arrive before the write returns. */
	trace_wirelat_doorbell(q->wl->netdev, q->index, tx->seq);
	/* writel() orders the descriptors before the tail. */
	writel(wirelat_tx_index(tx->next_to_use), tx->regs + WL_RING_TAIL);
}

netdev_tx_t wirelat_start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);
	struct wirelat_queue *q = &wl->queues[skb_get_queue_mapping(skb)];
	struct device *dev = &wl->pdev->dev;
	struct wirelat_tx *tx = &q->tx;
	struct wirelat_tx_slot *slot;
	dma_addr_t dma;

	/* Without NETIF_F_SG, the stack hands over only linear skbs. */
	dma = dma_map_single(dev, skb->data, skb->len, DMA_TO_DEVICE);
	if (dma_mapping_error(dev, dma)) {
		wirelat_tx_count(tx, WIRELAT_TX_DROPPED, 1);
		dev_kfree_skb_any(skb);
		/* Earlier frames may have left their doorbell to this one. */
		wirelat_tx_doorbell(q);
		return NETDEV_TX_OK;
	}

	slot = wirelat_tx_post(q, WIRELAT_TX_KIND_SKB, skb->data, dma,
			       skb->len);
	slot->skb = skb;
	skb_tx_timestamp(skb);

	if (++tx->stack_used == WIRELAT_TX_SHARE)
		netif_tx_stop_queue(tx->txq);
	if (!netdev_xmit_more() || netif_xmit_stopped(tx->txq))
		wirelat_tx_doorbell(q);

	return NETDEV_TX_OK;
}

static int wirelat_tx_post_frame(struct wirelat_queue *q,
				 struct xdp_frame *frame,
				 enum wirelat_tx_kind kind)
{
	struct device *dev = &q->wl->pdev->dev;
	dma_addr_t dma;

	if (unlikely(!wirelat_tx_xdp_room(&q->tx)))
		return -ENOSPC;

	/* Not every kernel keeps these from a device that cannot take them. */
	if (unlikely(xdp_frame_has_frags(frame)))
		return -EOPNOTSUPP;

	if (kind == WIRELAT_TX_KIND_POOL_FRAME) {
		dma = page_pool_get_dma_addr(virt_to_page(frame->data)) +
		      offset_in_page(frame->data);
		dma_sync_single_for_device(dev, dma, frame->len,
					   DMA_BIDIRECTIONAL);
	} else {
		dma = dma_map_single(dev, frame->data, frame->len,
				     DMA_TO_DEVICE);
		if (dma_mapping_error(dev, dma))
			return -ENOMEM;
	}

	wirelat_tx_post(q, kind, frame->data, dma, frame->len)->frame = frame;

	return 0;
}

/* XDP_TX, from the RX poll, which ends with wirelat_tx_flush(). */
int wirelat_tx_reflect(struct wirelat_queue *q, struct xdp_frame *frame)
{
	/* What came from a UMEM is by now a copy, in a page of no pool. */
	enum wirelat_tx_kind kind = q->rx.xsk_pool ? WIRELAT_TX_KIND_FRAME :
						     WIRELAT_TX_KIND_POOL_FRAME;
	int err;

	__netif_tx_lock(q->tx.txq, smp_processor_id());
	err = wirelat_tx_post_frame(q, frame, kind);
	__netif_tx_unlock(q->tx.txq);

	return err;
}

void wirelat_tx_flush(struct wirelat_queue *q)
{
	__netif_tx_lock(q->tx.txq, smp_processor_id());
	wirelat_tx_doorbell(q);
	__netif_tx_unlock(q->tx.txq);
}

int wirelat_xdp_xmit(struct net_device *netdev, int n,
		     struct xdp_frame **frames, u32 flags)
{
	struct wirelat *wl = netdev_priv(netdev);
	int cpu = smp_processor_id();
	struct wirelat_queue *q;
	int sent;

	if (unlikely(flags & ~XDP_XMIT_FLAGS_MASK))
		return -EINVAL;

	q = &wl->queues[cpu % WIRELAT_QUEUES];
	__netif_tx_lock(q->tx.txq, cpu);
	if (unlikely(!q->tx.running || !netif_carrier_ok(netdev))) {
		/* An earlier call may have left its doorbell to this one. */
		if (q->tx.running)
			wirelat_tx_doorbell(q);
		__netif_tx_unlock(q->tx.txq);
		return -ENETDOWN;
	}

	for (sent = 0; sent < n; sent++)
		if (wirelat_tx_post_frame(q, frames[sent],
					  WIRELAT_TX_KIND_FRAME))
			break;

	wirelat_tx_count(&q->tx, WIRELAT_TX_XDP_XMIT, sent);
	if (flags & XDP_XMIT_FLUSH)
		wirelat_tx_doorbell(q);
	__netif_tx_unlock(q->tx.txq);

	return sent;
}

static u32 wirelat_tx_post_xsk(struct wirelat_queue *q)
{
	struct xdp_desc buffer[WIRELAT_TX_XSK_BATCH], *descs = buffer;
	struct xsk_buff_pool *pool = q->tx.xsk_pool;
	u32 count = wirelat_tx_xdp_room(&q->tx);

	if (count <= WIRELAT_TX_XDP_RESERVE)
		return 0;

	count = min_t(u32, count - WIRELAT_TX_XDP_RESERVE, ARRAY_SIZE(buffer));
	count = wirelat_xsk_tx_peek(pool, &descs, count);
	for (u32 i = 0; i < count; i++) {
		const struct xdp_desc *desc = &descs[i];
		dma_addr_t dma = xsk_buff_raw_get_dma(pool, desc->addr);
		const void *data = NULL;

		if (wirelat_tx_wants_data(desc->len))
			data = xsk_buff_raw_get_data(pool, desc->addr);

		xsk_buff_raw_dma_sync_for_device(pool, dma, desc->len);
		wirelat_tx_post(q, WIRELAT_TX_KIND_XSK, data, dma, desc->len);
	}

	wirelat_tx_count(&q->tx, WIRELAT_TX_XSK, count);

	return count;
}

static void wirelat_tx_send_xsk(struct wirelat_queue *q)
{
	/* Without a link the frames would only clog the ring. */
	if (unlikely(!netif_carrier_ok(q->wl->netdev)))
		return;

	while (wirelat_tx_post_xsk(q))
		;
	wirelat_tx_doorbell(q);
}

/* Returns the number of UMEM frames, which the caller completes together. */
static __always_inline u32 wirelat_tx_release(struct wirelat_queue *q,
					      struct wirelat_tx_slot *slot,
					      int budget)
{
	struct device *dev = &q->wl->pdev->dev;

	switch (slot->kind) {
	case WIRELAT_TX_KIND_XSK:
		return 1;
	case WIRELAT_TX_KIND_SKB:
		dma_unmap_single(dev, slot->dma, slot->len, DMA_TO_DEVICE);
		napi_consume_skb(slot->skb, budget);
		q->tx.stack_used--;
		break;
	case WIRELAT_TX_KIND_FRAME:
		dma_unmap_single(dev, slot->dma, slot->len, DMA_TO_DEVICE);
		fallthrough;
	case WIRELAT_TX_KIND_POOL_FRAME:
		xdp_return_frame(slot->frame);
		break;
	}

	return 0;
}

static void wirelat_tx_clean(struct wirelat_queue *q, int budget)
{
	u32 packets = 0, bytes = 0, xsk_frames = 0;
	struct wirelat_tx *tx = &q->tx;

	for (; tx->next_to_clean != tx->next_to_use; tx->next_to_clean++) {
		u32 index = wirelat_tx_index(tx->next_to_clean);
		__le32 status = READ_ONCE(tx->mem->descs[index].status);
		struct wirelat_tx_slot *slot = &tx->slots[index];

		if (!(status & cpu_to_le32(WL_TXD_DD)))
			break;

		/* In netpoll's context only skbs can be freed. */
		if (unlikely(!budget) && slot->kind != WIRELAT_TX_KIND_SKB)
			break;

		packets++;
		bytes += slot->len;
		xsk_frames += wirelat_tx_release(q, slot, budget);
	}

	if (!packets)
		return;

	if (xsk_frames)
		xsk_tx_completed(tx->xsk_pool, xsk_frames);
	wirelat_tx_count(tx, WIRELAT_TX_PACKETS, packets);
	wirelat_tx_count(tx, WIRELAT_TX_BYTES, bytes);

	if (netif_tx_queue_stopped(tx->txq) &&
	    tx->stack_used <= WIRELAT_TX_WAKE)
		netif_tx_wake_queue(tx->txq);
}

/* Reaps completions and sends what the zero-copy socket has queued. Whatever
 * does not fit goes with a later completion. Needs softirqs disabled; a @budget
 * of 0 means netpoll.
 */
int wirelat_tx_service(struct wirelat_queue *q, int budget)
{
	struct wirelat_tx *tx = &q->tx;
	int err = 0;

	/* netpoll may have interrupted the lock's holder. */
	if (likely(budget))
		__netif_tx_lock(tx->txq, smp_processor_id());
	else if (!__netif_tx_trylock(tx->txq))
		return -EBUSY;

	if (likely(tx->running)) {
		wirelat_tx_clean(q, budget);
		if (tx->xsk_pool && budget)
			wirelat_tx_send_xsk(q);
	} else {
		err = -ENETDOWN;
	}
	__netif_tx_unlock(tx->txq);

	return err;
}

static int wirelat_tx_poll(struct napi_struct *napi, int budget)
{
	struct wirelat_queue *q = container_of(napi, typeof(*q), tx.napi);

	wirelat_tx_service(q, budget);

	if (budget && napi_complete_done(napi, 0) &&
	    !READ_ONCE(q->rx.serves_tx))
		wirelat_write(q->wl, WL_IMS, WL_INT_TXQ(q->index));

	return 0;
}

/* Returns whether the NIC holds frames that it will not send: without a link,
 * or for too long. The stack's watchdog sees only a queue that it filled.
 */
bool wirelat_tx_is_stuck(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;
	bool stuck = false;

	__netif_tx_lock_bh(tx->txq);
	wirelat_tx_clean(q, NAPI_POLL_WEIGHT);
	if (tx->next_to_clean == tx->next_to_use ||
	    tx->next_to_clean != tx->watched) {
		tx->watched = tx->next_to_clean -
			      (tx->next_to_clean == tx->next_to_use);
		tx->watched_since = jiffies;
	} else {
		stuck = time_after(jiffies,
				   tx->watched_since + WIRELAT_TX_STALL);
	}
	if (tx->next_to_clean != tx->next_to_use &&
	    !netif_carrier_ok(q->wl->netdev))
		stuck = true;
	__netif_tx_unlock_bh(tx->txq);

	return stuck;
}

void wirelat_tx_init(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;

	tx->regs = q->wl->regs + WL_TX_RING(q->index);
	tx->txq = netdev_get_tx_queue(q->wl->netdev, q->index);
	u64_stats_init(&tx->syncp);
	netif_napi_add_tx(q->wl->netdev, &tx->napi, wirelat_tx_poll);
}

int wirelat_tx_alloc(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;

	tx->slots = kcalloc(WIRELAT_TX_DESCS, sizeof(*tx->slots), GFP_KERNEL);
	if (!tx->slots)
		return -ENOMEM;

	tx->mem = dma_alloc_coherent(&q->wl->pdev->dev, sizeof(*tx->mem),
				     &tx->dma, GFP_KERNEL);
	if (!tx->mem) {
		kfree(tx->slots);
		return -ENOMEM;
	}

	return 0;
}

void wirelat_tx_free(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;

	dma_free_coherent(&q->wl->pdev->dev, sizeof(*tx->mem), tx->mem,
			  tx->dma);
	kfree(tx->slots);
}

void wirelat_tx_start(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;

	tx->next_to_clean = 0;
	tx->next_to_use = 0;
	tx->watched = U32_MAX;
	tx->doorbell_seq = tx->seq;
	wirelat_hw_set_ring(tx->regs, tx->dma, sizeof(tx->mem->descs));
	wirelat_hw_enable_tx(q->wl, q->index);

	__netif_tx_lock_bh(tx->txq);
	tx->xsk_pool = q->rx.xsk_pool;
	tx->running = true;
	netif_tx_wake_queue(tx->txq);
	__netif_tx_unlock_bh(tx->txq);

	napi_enable(&tx->napi);
	wirelat_write(q->wl, WL_IMS, WL_INT_TXQ(q->index));
}

/* The RX poll must have been stopped, since XDP_TX does not check. */
void wirelat_tx_stop(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;

	napi_disable(&tx->napi);

	__netif_tx_lock_bh(tx->txq);
	wirelat_tx_clean(q, NAPI_POLL_WEIGHT);
	tx->running = false;
	/* The carrier stays on, and the watchdog would take this for a hang. */
	txq_trans_cond_update(tx->txq);
	netif_tx_stop_queue(tx->txq);
	__netif_tx_unlock_bh(tx->txq);
}

/* Drops the frames in flight, once the NIC can no longer read them. */
void wirelat_tx_drain(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;
	u32 xsk_frames = 0;

	__netif_tx_lock_bh(tx->txq);
	wirelat_tx_count(tx, WIRELAT_TX_DROPPED,
			 tx->next_to_use - tx->next_to_clean);
	while (tx->next_to_clean != tx->next_to_use) {
		u32 index = wirelat_tx_index(tx->next_to_clean++);

		xsk_frames += wirelat_tx_release(q, &tx->slots[index], 0);
	}

	if (xsk_frames)
		xsk_tx_completed(tx->xsk_pool, xsk_frames);
	tx->xsk_pool = NULL;
	__netif_tx_unlock_bh(tx->txq);
}
