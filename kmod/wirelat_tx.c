// SPDX-License-Identifier: GPL-2.0
/* A transmit ring's completions and life cycle. */

#include "wirelat_tx.h"

/* So many descriptors hold a lone skb, with its context and a fragment or two. */
#define WIRELAT_TX_IRQ_DESCS 4

struct wirelat_tx_totals {
	u32 packets;
	u32 bytes;
	u32 stack_packets;
	u32 stack_bytes;
	u32 xsk_descs;
};

static __always_inline void wirelat_tx_unmap(struct wirelat_queue *q, u32 first,
					     u32 end)
{
	for (u32 position = first; position != end; position++) {
		struct wirelat_tx_slot *slot = wirelat_tx_slot(&q->tx,
							       position);

		if (!slot->mapped)
			continue;

		dma_unmap_page(&q->wl->pdev->dev, slot->dma, slot->mapped,
			       DMA_TO_DEVICE);
		slot->mapped = 0;
	}
}

/* Takes back an unfinished job, which no doorbell has covered. */
void wirelat_tx_unwind(struct wirelat_queue *q, u32 first)
{
	wirelat_tx_unmap(q, first, q->tx.next_to_use);
	q->tx.next_to_use = first;
}

/* Releases the oldest job, and adds it to @totals. */
static __always_inline void wirelat_tx_release(struct wirelat_queue *q,
					       struct wirelat_tx_totals *totals,
					       int budget)
{
	struct wirelat_tx *tx = &q->tx;
	u32 first = tx->next_to_clean;
	struct wirelat_tx_slot *job = wirelat_tx_slot(tx, first);

	tx->next_to_clean += job->descs;
	totals->packets += job->packets;
	totals->bytes += job->bytes;

	if (job->kind == WIRELAT_TX_KIND_XSK) {
		totals->xsk_descs += job->xsk_descs;
		return;
	}

	wirelat_tx_unmap(q, first, tx->next_to_clean);
	if (job->kind == WIRELAT_TX_KIND_FRAME) {
		xdp_return_frame(job->frame);
		return;
	}

	tx->stack_used -= job->descs;
	totals->stack_packets += job->packets;
	totals->stack_bytes += job->bytes;
	napi_consume_skb(job->skb, budget);
}

static bool wirelat_tx_can_release(const struct wirelat_tx *tx, int budget)
{
	const struct wirelat_tx_slot *job = wirelat_tx_slot(tx,
							    tx->next_to_clean);
	const union wirelat_tx_desc *last;

	if (tx->next_to_clean == tx->next_to_use)
		return false;

	/* In an interrupt, as under netpoll, only skbs can be freed. */
	if (unlikely(!budget) && job->kind != WIRELAT_TX_KIND_SKB)
		return false;

	last = wirelat_tx_desc(tx, tx->next_to_clean + job->descs - 1);

	return READ_ONCE(last->data.options) & cpu_to_le32(WL_TXD_DD);
}

static void wirelat_tx_clean(struct wirelat_queue *q, int budget)
{
	struct wirelat_tx_totals totals = {};
	struct wirelat_tx *tx = &q->tx;

	if (!wirelat_tx_can_release(tx, budget))
		return;

	do {
		wirelat_tx_release(q, &totals, budget);
	} while (wirelat_tx_can_release(tx, budget));

	tx->waiting = false;
	wirelat_tx_count(tx, WIRELAT_TX_PACKETS, totals.packets);
	wirelat_tx_count(tx, WIRELAT_TX_BYTES, totals.bytes);
	if (totals.xsk_descs)
		xsk_tx_completed(tx->xsk_pool, totals.xsk_descs);
	netdev_tx_completed_queue(tx->txq, totals.stack_packets,
				  totals.stack_bytes);

	if (netif_tx_queue_stopped(tx->txq) &&
	    wirelat_tx_stack_room(tx) >= WIRELAT_TX_SKB_DESCS * 3 / 2)
		netif_tx_wake_queue(tx->txq);
}

/* Reaps completions and sends what the zero-copy socket has queued. Whatever
 * does not fit goes with a later completion, so whoever reaps must also send.
 */
static void wirelat_tx_advance(struct wirelat_queue *q, int budget)
{
	wirelat_tx_clean(q, budget);
	if (q->tx.xsk_pool && budget)
		wirelat_tx_send_xsk(q);
}

/* Needs softirqs disabled, or a @budget of 0, which suits any context. */
int wirelat_tx_service(struct wirelat_queue *q, int budget)
{
	struct wirelat_tx *tx = &q->tx;
	int err = 0;

	/* The caller may have interrupted the lock's holder. */
	if (likely(budget))
		__netif_tx_lock(tx->txq, smp_processor_id());
	else if (!__netif_tx_trylock(tx->txq))
		return -EBUSY;

	if (likely(tx->running))
		wirelat_tx_advance(q, budget);
	else
		err = -ENETDOWN;
	__netif_tx_unlock(tx->txq);

	return err;
}

static u32 wirelat_tx_in_flight(const struct wirelat_tx *tx)
{
	return READ_ONCE(tx->next_to_use) - READ_ONCE(tx->next_to_clean);
}

/* For the TX vector's handler. A poll costs more than releasing a lone skb, and
 * a wakeup may have left nothing to release.
 */
bool wirelat_tx_needs_poll(struct wirelat_queue *q)
{
	u32 descs = wirelat_tx_in_flight(&q->tx);

	/* Without SMP, a trylock succeeds even against the lock's holder. */
	if (!descs || descs > WIRELAT_TX_IRQ_DESCS || !IS_ENABLED(CONFIG_SMP))
		return descs;

	return wirelat_tx_service(q, 0) || wirelat_tx_in_flight(&q->tx);
}

static int wirelat_tx_poll(struct napi_struct *napi, int budget)
{
	struct wirelat_queue *q = container_of(napi, typeof(*q), tx.napi);

	wirelat_tx_service(q, budget);

	if (budget && napi_complete_done(napi, 0))
		wirelat_irq_unmask_tx(q);

	return 0;
}

/* Returns whether frames have waited in vain since the last call, or wait for
 * a link. The stack's watchdog sees only a queue that the stack has filled.
 */
bool wirelat_tx_is_stuck(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;
	bool pending, stuck;

	__netif_tx_lock_bh(tx->txq);
	wirelat_tx_advance(q, NAPI_POLL_WEIGHT);
	pending = wirelat_tx_in_flight(tx);
	stuck = pending && (tx->waiting || !netif_carrier_ok(q->wl->netdev));
	tx->waiting = pending;
	__netif_tx_unlock_bh(tx->txq);

	return stuck;
}

int wirelat_tx_init(struct wirelat_queue *q)
{
	struct device *dev = &q->wl->pdev->dev;
	struct wirelat_tx *tx = &q->tx;

	/* The smallest ring must be able to wake the stack's queue. */
	BUILD_BUG_ON(WIRELAT_TX_SKB_DESCS * 3 >= WIRELAT_MIN_TX_DESCS);

	tx->slots = devm_kcalloc(dev, WIRELAT_MAX_DESCS, sizeof(*tx->slots),
				 GFP_KERNEL);
	tx->descs = dmam_alloc_coherent(dev, WIRELAT_MAX_DESCS * WL_DESC_LEN,
					&tx->dma, GFP_KERNEL);
	if (!tx->slots || !tx->descs)
		return -ENOMEM;

	tx->regs = q->wl->regs + WL_TX_RING(q->index);
	tx->txq = netdev_get_tx_queue(q->wl->netdev, q->index);
	u64_stats_init(&tx->syncp);
	netif_napi_add(q->wl->netdev, &tx->napi, wirelat_tx_poll);

	return 0;
}

void wirelat_tx_start(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;
	struct wirelat *wl = q->wl;

	wirelat_hw_set_ring(tx->regs, tx->dma, wl->tx_descs);

	__netif_tx_lock_bh(tx->txq);
	tx->mask = wl->tx_descs - 1;
	tx->next_to_clean = 0;
	tx->next_to_use = 0;
	tx->doorbell_seq = tx->seq;
	/* XDP is not held to the MTU, but a frame must fit the TX FIFO. */
	tx->max_len = wirelat_is_jumbo(wl) ? WIRELAT_MAX_FRAME :
					     WIRELAT_TX_MAX_DESC_LEN;
	tx->xsk_pool = q->rx.xsk_pool;
	tx->waiting = false;
	tx->running = true;
	netif_tx_wake_queue(tx->txq);
	__netif_tx_unlock_bh(tx->txq);

	napi_enable(&tx->napi);
	wirelat_write(wl, WL_IMS, tx->cause);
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
	struct wirelat_tx_totals totals = {};
	struct wirelat_tx *tx = &q->tx;

	__netif_tx_lock_bh(tx->txq);
	while (tx->next_to_clean != tx->next_to_use)
		wirelat_tx_release(q, &totals, 0);

	wirelat_tx_count(tx, WIRELAT_TX_DROPPED, totals.packets);
	if (totals.xsk_descs)
		xsk_tx_completed(tx->xsk_pool, totals.xsk_descs);
	tx->xsk_pool = NULL;
	netdev_tx_reset_queue(tx->txq);
	__netif_tx_unlock_bh(tx->txq);
}
