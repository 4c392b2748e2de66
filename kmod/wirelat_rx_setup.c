// SPDX-License-Identifier: GPL-2.0
/* A receive ring's life cycle, and the size of its buffers. */

#include "wirelat_rx.h"

#define WIRELAT_RX_POOL_PAGES 1024

int wirelat_rx_init(struct wirelat_queue *q)
{
	struct device *dev = &q->wl->pdev->dev;
	struct wirelat_rx *rx = &q->rx;

	rx->pages = devm_kcalloc(dev, WIRELAT_MAX_DESCS, sizeof(*rx->pages),
				 GFP_KERNEL);
	rx->descs = dmam_alloc_coherent(dev, WIRELAT_MAX_DESCS * WL_DESC_LEN,
					&rx->dma, GFP_KERNEL);
	if (!rx->pages || !rx->descs)
		return -ENOMEM;

	rx->regs = q->wl->regs + WL_RX_RING(q->index);
	u64_stats_init(&rx->syncp);
	timer_setup(&rx->refill_timer, wirelat_rx_refill_timer, 0);
	netif_napi_add(q->wl->netdev, &rx->napi, wirelat_rx_poll);

	return 0;
}

/* Tells XDP of one kind of buffer. xdp_rxq_info_unreg() undoes it. */
int wirelat_rx_register(struct wirelat_queue *q, struct xdp_rxq_info *rxq,
			enum xdp_mem_type type, void *allocator)
{
	/* A program may grow a fragment to the end of its page. */
	u32 frag_size = type == MEM_TYPE_PAGE_POOL ? PAGE_SIZE : 0;
	int err;

	/* Sockets learn from here which NAPI instance to busy-poll. */
	err = __xdp_rxq_info_reg(rxq, q->wl->netdev, q->index,
				 q->rx.napi.napi_id, frag_size);
	if (err)
		return err;

	err = xdp_rxq_info_reg_mem_model(rxq, type, allocator);
	if (err)
		xdp_rxq_info_unreg(rxq);

	return err;
}

int wirelat_rx_open(struct wirelat_queue *q)
{
	struct device *dev = &q->wl->pdev->dev;
	/* Always fit for XDP_TX, so that attaching a program changes nothing. */
	struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = WIRELAT_RX_POOL_PAGES,
		.nid = dev_to_node(dev),
		.dev = dev,
		.dma_dir = DMA_BIDIRECTIONAL,
		.offset = WIRELAT_RX_HEADROOM,
		.max_len = WIRELAT_RX_PAGE_ROOM,
	};
	struct wirelat_rx *rx = &q->rx;
	int err;

	wirelat_page_pool_set_owner(&params, &rx->napi);
	rx->page_pool = page_pool_create(&params);
	if (IS_ERR(rx->page_pool))
		return PTR_ERR(rx->page_pool);

	err = wirelat_rx_register(q, &rx->page_rxq, MEM_TYPE_PAGE_POOL,
				  rx->page_pool);
	if (err)
		page_pool_destroy(rx->page_pool);

	return err;
}

void wirelat_rx_close(struct wirelat_queue *q)
{
	xdp_rxq_info_unreg(&q->rx.page_rxq);
	page_pool_destroy(q->rx.page_pool);
}

/* The NIC knows nothing of the MTU. What keeps it inside a buffer is one of:
 *  - without long packets, it discards what exceeds WL_RX_SHORT_LEN before any
 *    DMA, so it may be told of 2048 bytes where there are fewer;
 *  - otherwise, it is told of no more than the smallest buffer holds.
 */
u32 wirelat_rx_buffer_len(const struct wirelat *wl)
{
	u32 room = WL_RX_BUFFER_MAX;

	for (int i = 0; i < wl->queue_count; i++)
		room = min(room, wirelat_rx_room(&wl->queues[i].rx));

	if (!wirelat_is_jumbo(wl) && room >= WL_RX_SHORT_LEN)
		return WL_RX_BUFFER_DEFAULT;

	return round_down(room, WL_RX_BUFFER_UNIT);
}

static void wirelat_rx_set_limits(struct wirelat_queue *q)
{
	struct wirelat *wl = q->wl;
	struct wirelat_rx *rx = &q->rx;
	u32 longest = wirelat_is_jumbo(wl) ? WL_RX_LONG_LEN : WL_RX_SHORT_LEN;

	rx->min_posted = DIV_ROUND_UP(longest, wl->rx_buffer_len);

	rx->max_len = max_t(u32, wirelat_frame_len(wl), WL_RX_SHORT_LEN);
	/* wirelat_xdp.c holds the MTU to this for whoever takes no fragments. */
	if (wirelat_frame_len(wl) <= wirelat_rx_room(rx))
		rx->max_len = min(rx->max_len, wirelat_rx_room(rx));
}

void wirelat_rx_start(struct wirelat_queue *q)
{
	struct wirelat_rx *rx = &q->rx;
	u32 size = q->wl->rx_descs;

	wirelat_rx_set_limits(q);

	/* The NIC begins at descriptor 0, and frame numbers must keep rising. */
	rx->mask = size - 1;
	rx->next_to_clean = round_up(rx->next_to_clean, size);
	rx->next_to_use = rx->next_to_clean;
	wirelat_hw_set_ring(rx->regs, rx->dma, size);

	/* Not left to the first poll, whose thread may run long after the
	 * receiver is enabled.
	 */
	local_bh_disable();
	wirelat_rx_refill(rx);
	local_bh_enable();

	/* The first poll unmasks the vector. */
	napi_enable(&rx->napi);
	local_bh_disable();
	napi_schedule(&rx->napi);
	local_bh_enable();
}

void wirelat_rx_stop(struct wirelat_queue *q)
{
	napi_disable(&q->rx.napi);
	del_timer_sync(&q->rx.refill_timer);
	WRITE_ONCE(q->rx.polling, false);
}

/* Frees the posted buffers, once the NIC can no longer write to them. */
void wirelat_rx_drain(struct wirelat_queue *q)
{
	wirelat_rx_discard(&q->rx, wirelat_rx_posted(&q->rx));
}
