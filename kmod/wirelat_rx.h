/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers on a receive ring. A page and a UMEM frame each become an xdp_buff,
 * and only taking and freeing tell them apart.
 */

#ifndef WIRELAT_RX_H
#define WIRELAT_RX_H

#include <linux/bitfield.h>

#include "wirelat.h"

static inline union wirelat_rx_desc *
wirelat_rx_desc(const struct wirelat_rx *rx, u32 position)
{
	return &rx->descs[position & rx->mask];
}

static inline u32 wirelat_rx_posted(const struct wirelat_rx *rx)
{
	return rx->next_to_use - rx->next_to_clean;
}

/* One descriptor stays empty, or a full ring would look like an empty one. */
static inline u32 wirelat_rx_unused(const struct wirelat_rx *rx)
{
	return rx->mask - wirelat_rx_posted(rx);
}

/* The last descriptor of the frame being delivered, which describes it all. */
static inline const union wirelat_rx_desc *
wirelat_rx_current(const struct wirelat_rx *rx)
{
	return wirelat_rx_desc(rx, rx->next_to_clean - 1);
}

static inline u32 wirelat_rx_hash_type(const union wirelat_rx_desc *desc)
{
	return le32_get_bits(desc->done.rss_info, WL_RXD_RSS_TYPE);
}

/* How many bytes of a frame one buffer has room for. */
static inline u32 wirelat_rx_room(const struct wirelat_rx *rx)
{
	return rx->xsk_pool ? xsk_pool_get_rx_frame_size(rx->xsk_pool) :
			      WIRELAT_RX_PAGE_ROOM;
}

static inline void wirelat_rx_wrap_page(struct wirelat_rx *rx,
					struct page *page, u32 len,
					struct xdp_buff *xdp)
{
	xdp_init_buff(xdp, PAGE_SIZE, &rx->page_rxq);
	xdp_prepare_buff(xdp, page_address(page), WIRELAT_RX_HEADROOM, len,
			 true);
}

/* Takes the oldest buffer off the ring. A UMEM frame (@xsk) comes with an
 * xdp_buff; a page gets @page_xdp.
 */
static __always_inline struct xdp_buff *
wirelat_rx_take(struct wirelat_rx *rx, bool xsk, struct xdp_buff *page_xdp)
{
	u32 index = rx->next_to_clean++ & rx->mask;
	u32 len = le16_to_cpu(rx->descs[index].done.len);
	struct page *page;

	if (xsk) {
		struct xdp_buff *xdp = rx->xsk_buffs[index];

		xsk_buff_set_size(xdp, len);
		wirelat_xsk_sync_for_cpu(xdp, rx->xsk_pool);
		return xdp;
	}

	page = rx->pages[index];
	dma_sync_single_range_for_cpu(rx->page_pool->p.dev,
				      page_pool_get_dma_addr(page),
				      WIRELAT_RX_HEADROOM, len,
				      DMA_BIDIRECTIONAL);
	wirelat_rx_wrap_page(rx, page, len, page_xdp);

	return page_xdp;
}

static __always_inline void wirelat_rx_recycle(struct wirelat_rx *rx, bool xsk,
					       struct xdp_buff *xdp)
{
	if (xsk)
		xsk_buff_free(xdp);
	else if (unlikely(xdp_buff_has_frags(xdp)))
		xdp_return_buff(xdp);
	else
		page_pool_recycle_direct(rx->page_pool,
					 virt_to_page(xdp->data));
}

/* wirelat_rx.c */
int wirelat_rx_poll(struct napi_struct *napi, int budget);

/* wirelat_rx_frags.c */
void wirelat_rx_gather(struct wirelat_rx *rx, struct xdp_buff *head, u32 count,
		       u32 total);
struct xdp_buff *wirelat_rx_copy_out(struct wirelat_rx *rx,
				     struct xdp_buff *xdp,
				     struct xdp_buff *copy);

/* wirelat_rx_refill.c */
void wirelat_rx_refill(struct wirelat_rx *rx);
void wirelat_rx_refill_timer(struct timer_list *timer);
void wirelat_rx_discard(struct wirelat_rx *rx, u32 count);

#endif /* WIRELAT_RX_H */
