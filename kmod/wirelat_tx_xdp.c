// SPDX-License-Identifier: GPL-2.0
/* Transmitting for XDP_TX, for redirects and for zero-copy sockets. */

#include "wirelat_tx.h"

/* So many of a socket's descriptors make one job. */
#define WIRELAT_TX_XSK_BATCH 32
/* The stack and XDP wait for the ring's lock during at most so many jobs. */
#define WIRELAT_TX_XSK_JOBS 8

/* With @ours, the page is one that our page pool keeps mapped. */
static int wirelat_tx_post_piece(struct wirelat_queue *q, bool ours,
				 struct page *page, u32 offset, u32 len)
{
	dma_addr_t dma;

	if (!ours || unlikely(len > WIRELAT_TX_MAX_DESC_LEN))
		return wirelat_tx_map(q, page, offset, len, 0, 0);

	dma = page_pool_get_dma_addr(page);
	dma_sync_single_range_for_device(&q->wl->pdev->dev, dma, offset, len,
					 DMA_BIDIRECTIONAL);
	wirelat_tx_put(&q->tx, dma + offset, len, 0, 0);

	return 0;
}

static int wirelat_tx_post_frame(struct wirelat_queue *q, bool ours,
				 struct xdp_frame *frame)
{
	struct skb_shared_info *info = xdp_get_shared_info_from_frame(frame);
	u32 frags = xdp_frame_has_frags(frame) ? info->nr_frags : 0;
	u32 len = xdp_get_frame_len(frame);
	struct wirelat_tx *tx = &q->tx;
	u32 first = tx->next_to_use;
	int err;

	if (unlikely(len > tx->max_len))
		return -EMSGSIZE;

	/* The head and the fragments, their splits, and padding. */
	if (unlikely(wirelat_tx_xdp_room(tx) <
		     frags + len / WIRELAT_TX_MAX_DESC_LEN + 2))
		return -ENOSPC;

	err = wirelat_tx_post_piece(q, ours, virt_to_page(frame->data),
				    offset_in_page(frame->data), frame->len);
	for (u32 i = 0; !err && i < frags; i++) {
		const skb_frag_t *frag = &info->frags[i];

		err = wirelat_tx_post_piece(q, ours, skb_frag_page(frag),
					    skb_frag_off(frag),
					    skb_frag_size(frag));
	}
	if (unlikely(err)) {
		wirelat_tx_unwind(q, first);
		return err;
	}

	wirelat_tx_announce(q, frame->data, frame->len);
	wirelat_tx_end_frame(q, len, 0, 0);
	wirelat_tx_end_job(tx, first, WIRELAT_TX_KIND_FRAME, 1, len)->frame =
		frame;

	return 0;
}

/* XDP_TX, from the RX poll, which ends with wirelat_tx_flush(). */
int wirelat_tx_reflect(struct wirelat_queue *q, struct xdp_frame *frame)
{
	int err;

	__netif_tx_lock(q->tx.txq, smp_processor_id());
	err = wirelat_tx_post_frame(q, true, frame);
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
	int sent = -ENETDOWN;
	struct wirelat_queue *q;

	if (unlikely(flags & ~XDP_XMIT_FLAGS_MASK))
		return -EINVAL;

	q = &wl->queues[cpu % READ_ONCE(wl->queue_count)];
	__netif_tx_lock(q->tx.txq, cpu);
	if (likely(q->tx.running && netif_carrier_ok(netdev))) {
		for (sent = 0; sent < n; sent++)
			if (wirelat_tx_post_frame(q, false, frames[sent]))
				break;
		wirelat_tx_count(&q->tx, WIRELAT_TX_XDP_XMIT, sent);

		/* Even without XDP_XMIT_FLUSH. The call that has it never comes
		 * if the devmap's program drops all of the last bulk.
		 */
		wirelat_tx_doorbell(q);
	}
	__netif_tx_unlock(q->tx.txq);

	return sent;
}

/* Posts one frame of @count descriptors. Returns its length, or 0 if dropped. */
static __always_inline u32 wirelat_tx_post_xsk(struct wirelat_queue *q,
					       const struct xdp_desc *descs,
					       u32 count)
{
	struct xsk_buff_pool *pool = q->tx.xsk_pool;
	struct wirelat_tx *tx = &q->tx;
	const void *data = NULL;
	u32 len = 0;

	for (u32 i = 0; i < count; i++)
		len += descs[i].len;

	if (trace_wirelat_tx_frame_enabled())
		data = xsk_buff_raw_get_data(pool, descs->addr);
	wirelat_tx_announce(q, data, descs->len);

	/* Completions come in order, so even this needs a (null) descriptor. */
	if (unlikely(!len || len > tx->max_len)) {
		wirelat_tx_put(tx, 0, 0, WL_TXD_EOP, 0);
		wirelat_tx_count(tx, WIRELAT_TX_DROPPED, 1);
		return 0;
	}

	for (u32 i = 0; i < count; i++) {
		dma_addr_t dma = xsk_buff_raw_get_dma(pool, descs[i].addr);

		xsk_buff_raw_dma_sync_for_device(pool, dma, descs[i].len);
		wirelat_tx_put(tx, dma, descs[i].len, 0, 0);
	}
	wirelat_tx_end_frame(q, len, 0, 0);

	return len;
}

/* Posts @count descriptors, which are whole frames, as one job. */
static void wirelat_tx_post_xsk_batch(struct wirelat_queue *q,
				      const struct xdp_desc *descs, u32 count)
{
	u32 first = q->tx.next_to_use, packets = 0, bytes = 0;
	struct wirelat_tx *tx = &q->tx;

	for (u32 i = 0, n; i < count; i += n) {
		u32 len;

		for (n = 1;
		     wirelat_xsk_continues(&descs[i + n - 1]) && i + n < count;)
			n++;

		/* The constant lets the compiler drop the loops. */
		len = likely(n == 1) ? wirelat_tx_post_xsk(q, &descs[i], 1) :
				       wirelat_tx_post_xsk(q, &descs[i], n);
		packets += !!len;
		bytes += len;
	}

	wirelat_tx_end_job(tx, first, WIRELAT_TX_KIND_XSK, packets, bytes)
		->xsk_descs = count;
	wirelat_tx_count(tx, WIRELAT_TX_XSK, packets);
}

/* How many of a socket's descriptors the ring can take, if each needs padding.
 * A quarter of the share is kept for XDP_TX and redirects, which cannot wait.
 */
static u32 wirelat_tx_xsk_room(const struct wirelat_tx *tx)
{
	u32 reserve = wirelat_tx_share(tx) / 4;

	return (max(wirelat_tx_xdp_room(tx), reserve) - reserve) / 2;
}

void wirelat_tx_send_xsk(struct wirelat_queue *q)
{
	struct xdp_desc buffer[WIRELAT_TX_XSK_BATCH];

	/* Without a link the frames would only clog the ring. */
	if (unlikely(!netif_carrier_ok(q->wl->netdev)))
		return;

	for (int i = 0; i < WIRELAT_TX_XSK_JOBS; i++) {
		struct xdp_desc *descs = buffer;
		u32 count;

		if (wirelat_tx_xsk_room(&q->tx) < ARRAY_SIZE(buffer))
			break;

		count = wirelat_xsk_tx_peek(q->tx.xsk_pool, &descs,
					    ARRAY_SIZE(buffer));
		if (!count)
			break;

		wirelat_tx_post_xsk_batch(q, descs, count);
	}
	wirelat_tx_doorbell(q);
}
