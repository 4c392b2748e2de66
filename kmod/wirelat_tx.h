/* SPDX-License-Identifier: GPL-2.0 */
/* Putting frames on a transmit ring, under its lock.
 *
 * The NIC has too few rings to give XDP its own, so the stack, XDP and AF_XDP
 * share one. The stack gets half of it and the others the rest, so that neither
 * side can starve the other.
 *
 * Descriptors are posted in jobs: an skb, an XDP frame, or a batch from a UMEM.
 * The NIC reports only a job's last descriptor as done.
 */

#ifndef WIRELAT_TX_H
#define WIRELAT_TX_H

#include <linux/sizes.h>

#include "wirelat.h"
#include "wirelat_trace.h"

/* A descriptor's data must fit the TX FIFO, of 8 KiB at least, with room over. */
#define WIRELAT_TX_MAX_DESC_LEN SZ_4K

/* A context, the head and the fragments, their splits, and padding. */
#define WIRELAT_TX_SKB_DESCS \
	(MAX_SKB_FRAGS + GSO_LEGACY_MAX_SIZE / WIRELAT_TX_MAX_DESC_LEN + 3)

enum wirelat_tx_kind {
	WIRELAT_TX_KIND_SKB,
	WIRELAT_TX_KIND_FRAME,
	WIRELAT_TX_KIND_XSK,
};

/**
 * struct wirelat_tx_slot - a descriptor's mapping, and the job that begins there
 * @dma: the mapping that begins at this descriptor
 * @mapped: its length; 0 if there is none, as in every free slot
 * @kind: what the job sends
 * @descs: how many descriptors it has
 * @packets: how many frames it puts on the wire
 * @bytes: their total length
 * @skb: with WIRELAT_TX_KIND_SKB
 * @frame: with WIRELAT_TX_KIND_FRAME
 * @xsk_descs: with WIRELAT_TX_KIND_XSK, how many completions it owes the pool
 */
struct wirelat_tx_slot {
	dma_addr_t dma;
	u32 mapped;
	enum wirelat_tx_kind kind;
	u16 descs;
	u16 packets;
	u32 bytes;
	union {
		struct sk_buff *skb;
		struct xdp_frame *frame;
		u32 xsk_descs;
	};
};

static inline union wirelat_tx_desc *
wirelat_tx_desc(const struct wirelat_tx *tx, u32 position)
{
	return &tx->descs[position & tx->mask];
}

static inline struct wirelat_tx_slot *
wirelat_tx_slot(const struct wirelat_tx *tx, u32 position)
{
	return &tx->slots[position & tx->mask];
}

/* Rounding down keeps the ring from filling, which would look empty. */
static inline u32 wirelat_tx_share(const struct wirelat_tx *tx)
{
	return tx->mask / 2;
}

static inline u32 wirelat_tx_stack_room(const struct wirelat_tx *tx)
{
	return wirelat_tx_share(tx) - tx->stack_used;
}

static inline u32 wirelat_tx_xdp_room(const struct wirelat_tx *tx)
{
	u32 used = tx->next_to_use - tx->next_to_clean;

	return wirelat_tx_share(tx) - (used - tx->stack_used);
}

/* Numbers a frame. @data may be NULL if tracing was off when the caller asked. */
static __always_inline void wirelat_tx_announce(struct wirelat_queue *q,
						const void *data, u32 len)
{
	if (trace_wirelat_tx_frame_enabled() && data)
		trace_wirelat_tx_frame(q->wl->netdev, q->index, q->tx.seq, data,
				       len);
	q->tx.seq++;
}

static inline void wirelat_tx_put(struct wirelat_tx *tx, dma_addr_t dma,
				  u32 len, u32 cmd, u32 options)
{
	union wirelat_tx_desc *desc = wirelat_tx_desc(tx, tx->next_to_use++);

	desc->data.addr = cpu_to_le64(dma);
	desc->data.cmd_len = cpu_to_le32(cmd | WL_TXD_IFCS | len);
	desc->data.options = cpu_to_le32(options);
}

static inline void wirelat_tx_flag_last(struct wirelat_tx *tx, u32 cmd)
{
	wirelat_tx_desc(tx, tx->next_to_use - 1)->data.cmd_len |=
		cpu_to_le32(cmd);
}

/* Ends a frame of @len bytes, which may take one more descriptor. */
static inline void wirelat_tx_end_frame(struct wirelat_queue *q, u32 len,
					u32 cmd, u32 options)
{
	if (unlikely(len < WL_TX_MIN_LEN))
		wirelat_tx_put(&q->tx, q->wl->zeros_dma, WL_TX_MIN_LEN - len,
			       cmd, options);
	wirelat_tx_flag_last(&q->tx, WL_TXD_EOP);
}

/* Makes a job of the descriptors from @first on. */
static inline struct wirelat_tx_slot *
wirelat_tx_end_job(struct wirelat_tx *tx, u32 first, enum wirelat_tx_kind kind,
		   u32 packets, u32 bytes)
{
	struct wirelat_tx_slot *job = wirelat_tx_slot(tx, first);

	wirelat_tx_flag_last(tx, WL_TXD_RS);
	job->kind = kind;
	job->descs = tx->next_to_use - first;
	job->packets = packets;
	job->bytes = bytes;

	return job;
}

/* Maps @len bytes at @offset in @page, and posts them. */
static inline int wirelat_tx_map(struct wirelat_queue *q, struct page *page,
				 u32 offset, u32 len, u32 cmd, u32 options)
{
	struct device *dev = &q->wl->pdev->dev;
	struct wirelat_tx *tx = &q->tx;
	struct wirelat_tx_slot *slot;
	dma_addr_t dma;

	/* The NIC takes empty descriptors only between frames. */
	if (unlikely(!len))
		return 0;

	dma = dma_map_page(dev, page, offset, len, DMA_TO_DEVICE);
	if (dma_mapping_error(dev, dma))
		return -ENOMEM;

	slot = wirelat_tx_slot(tx, tx->next_to_use);
	slot->dma = dma;
	slot->mapped = len;

	while (len > WIRELAT_TX_MAX_DESC_LEN) {
		wirelat_tx_put(tx, dma, WIRELAT_TX_MAX_DESC_LEN, cmd, options);
		dma += WIRELAT_TX_MAX_DESC_LEN;
		len -= WIRELAT_TX_MAX_DESC_LEN;
	}
	wirelat_tx_put(tx, dma, len, cmd, options);

	return 0;
}

static inline void wirelat_tx_doorbell(struct wirelat_queue *q)
{
	struct wirelat_tx *tx = &q->tx;

	if (tx->doorbell_seq == tx->seq)
		return;

	tx->doorbell_seq = tx->seq;
	wirelat_tx_count(tx, WIRELAT_TX_DOORBELLS, 1);

	/* Stamp first: the frames may arrive before the write returns. */
	trace_wirelat_doorbell(q->wl->netdev, q->index, tx->seq);
	/* writel() orders the descriptors before the tail. */
	writel(tx->next_to_use & tx->mask, tx->regs + WL_RING_TAIL);
}

/* wirelat_tx.c */
void wirelat_tx_unwind(struct wirelat_queue *q, u32 first);

#endif /* WIRELAT_TX_H */
