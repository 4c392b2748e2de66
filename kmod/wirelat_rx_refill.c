// SPDX-License-Identifier: GPL-2.0
/* Giving buffers to a receive ring, and taking back those that hold no frame. */

#include "wirelat_rx.h"

static void wirelat_rx_post(union wirelat_rx_desc *desc, dma_addr_t dma)
{
	desc->posted.addr = cpu_to_le64(dma);
	desc->posted.zero = 0;
}

static u32 wirelat_rx_post_pages(struct wirelat_rx *rx, u32 first, u32 count)
{
	u32 i;

	for (i = first; i < first + count; i++) {
		struct page *page = page_pool_dev_alloc_pages(rx->page_pool);

		if (unlikely(!page)) {
			wirelat_rx_count(rx, WIRELAT_RX_ALLOC_FAILED, 1);
			break;
		}

		rx->pages[i] = page;
		wirelat_rx_post(&rx->descs[i], page_pool_get_dma_addr(page) +
						       WIRELAT_RX_HEADROOM);
	}

	return i - first;
}

static u32 wirelat_rx_post_xsk(struct wirelat_rx *rx, u32 first, u32 count)
{
	union wirelat_rx_desc *descs = &rx->descs[first];
	struct xdp_buff **buffs = &rx->xsk_buffs[first];

	count = xsk_buff_alloc_batch(rx->xsk_pool, buffs, count);
	for (u32 i = 0; i < count; i++)
		wirelat_rx_post(&descs[i], xsk_buff_xdp_get_dma(buffs[i]));

	return count;
}

static void wirelat_rx_handle_shortage(struct wirelat_rx *rx)
{
	struct xsk_buff_pool *pool = rx->xsk_pool;

	/* Above a quarter, the next interrupt refills in time. */
	if (pool && xsk_uses_need_wakeup(pool)) {
		if (wirelat_rx_posted(rx) <= rx->mask / 4)
			xsk_set_rx_need_wakeup(pool);
		else
			xsk_clear_rx_need_wakeup(pool);
	}

	/* No interrupt will come, and perhaps no wakeup: the application may
	 * have read the flag just before it was set, or not use it. Staying in
	 * the poll would burn a CPU for as long as the application likes.
	 */
	if (wirelat_rx_posted(rx) < rx->min_posted) {
		wirelat_rx_count(rx, WIRELAT_RX_STARVED, 1);
		mod_timer(&rx->refill_timer, jiffies + 1);
	}
}

void wirelat_rx_refill(struct wirelat_rx *rx)
{
	u32 before = rx->next_to_use;
	u32 count;

	do {
		u32 first = rx->next_to_use & rx->mask;

		count = min(wirelat_rx_unused(rx), rx->mask + 1 - first);
		if (rx->xsk_pool)
			count = wirelat_rx_post_xsk(rx, first, count);
		else
			count = wirelat_rx_post_pages(rx, first, count);
		rx->next_to_use += count;
	} while (count && wirelat_rx_unused(rx));

	/* writel() orders the descriptors before the tail. */
	if (rx->next_to_use != before)
		writel(rx->next_to_use & rx->mask, rx->regs + WL_RING_TAIL);

	wirelat_rx_handle_shortage(rx);
}

void wirelat_rx_refill_timer(struct timer_list *timer)
{
	struct wirelat_rx *rx = from_timer(rx, timer, refill_timer);

	napi_schedule(&rx->napi);
}

/* Frees the ring's oldest buffers unseen. */
void wirelat_rx_discard(struct wirelat_rx *rx, u32 count)
{
	while (count--) {
		u32 index = rx->next_to_clean++ & rx->mask;

		if (rx->xsk_pool) {
			/* A frame's flags are otherwise left from its last use. */
			xsk_buff_set_size(rx->xsk_buffs[index], 0);
			xsk_buff_free(rx->xsk_buffs[index]);
		} else {
			page_pool_put_full_page(rx->page_pool, rx->pages[index],
						false);
		}
	}
}
