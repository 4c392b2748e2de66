// SPDX-License-Identifier: GPL-2.0
/* Receive. One loop serves both pages and UMEM frames: each becomes an
 * xdp_buff, and only taking, freeing and making an skb tell them apart.
 */

#include <linux/bpf_trace.h>
#include <linux/etherdevice.h>
#include <linux/filter.h>

#include "wirelat.h"
#include "wirelat_trace.h"

#define WIRELAT_RX_RING_BYTES \
	(WIRELAT_RX_DESCS * sizeof(struct wirelat_rx_desc))
#define WIRELAT_RX_HEADROOM (XDP_PACKET_HEADROOM + NET_IP_ALIGN)

/* So many buffers share one write of the tail. */
#define WIRELAT_RX_REFILL_BATCH 16
/* Above this the next interrupt refills in time, without a wakeup. */
#define WIRELAT_RX_LOW_WATER (WIRELAT_RX_DESCS / 4)

/* Work that a poll puts off until its last frame. */
#define WIRELAT_FLUSH_TX       BIT(0)
#define WIRELAT_FLUSH_REDIRECT BIT(1)

static u32 wirelat_rx_index(u32 position)
{
	return position % WIRELAT_RX_DESCS;
}

static u32 wirelat_rx_posted(const struct wirelat_rx *rx)
{
	return rx->next_to_use - rx->next_to_clean;
}

/* One descriptor stays empty, or a full ring would look like an empty one. */
static u32 wirelat_rx_unused(const struct wirelat_rx *rx)
{
	return WIRELAT_RX_DESCS - 1 - wirelat_rx_posted(rx);
}

static void wirelat_rx_post(struct wirelat_rx_desc *desc, dma_addr_t dma)
{
	*desc = (struct wirelat_rx_desc){ .addr = cpu_to_le64(dma) };
}

static u32 wirelat_rx_post_pages(struct wirelat_rx *rx, u32 first, u32 count)
{
	u32 i;

	for (i = first; i < first + count; i++) {
		struct page *page = page_pool_dev_alloc_pages(rx->page_pool);

		if (!page)
			break;

		rx->pages[i] = page;
		wirelat_rx_post(&rx->descs[i], page_pool_get_dma_addr(page) +
						       WIRELAT_RX_HEADROOM);
	}

	return i - first;
}

static u32 wirelat_rx_post_xsk(struct wirelat_rx *rx, u32 first, u32 count)
{
	count = xsk_buff_alloc_batch(rx->xsk_pool, &rx->xsk_buffs[first],
				     count);
	for (u32 i = first; i < first + count; i++)
		wirelat_rx_post(&rx->descs[i],
				xsk_buff_xdp_get_dma(rx->xsk_buffs[i]));

	return count;
}

static void wirelat_rx_handle_shortage(struct wirelat_rx *rx)
{
	struct xsk_buff_pool *pool = rx->xsk_pool;

	if (pool && xsk_uses_need_wakeup(pool)) {
		if (wirelat_rx_posted(rx) < WIRELAT_RX_LOW_WATER)
			xsk_set_rx_need_wakeup(pool);
		else
			xsk_clear_rx_need_wakeup(pool);
	}

	/* No interrupt will come, and perhaps no wakeup: the application may
	 * have read the flag just before it was set, or not use it. Staying in
	 * the poll would burn a CPU for as long as the application likes.
	 */
	if (!wirelat_rx_posted(rx)) {
		wirelat_rx_count(rx, WIRELAT_RX_STARVED, 1);
		mod_timer(&rx->refill_timer, jiffies + 1);
	}
}

static void wirelat_rx_refill(struct wirelat_rx *rx)
{
	u32 before = rx->next_to_use;
	u32 count;

	do {
		u32 first = wirelat_rx_index(rx->next_to_use);

		count = min(wirelat_rx_unused(rx), WIRELAT_RX_DESCS - first);
		if (rx->xsk_pool)
			count = wirelat_rx_post_xsk(rx, first, count);
		else
			count = wirelat_rx_post_pages(rx, first, count);
		rx->next_to_use += count;
	} while (count && wirelat_rx_unused(rx));

	/* writel() orders the descriptors before the tail. */
	if (rx->next_to_use != before)
		writel(wirelat_rx_index(rx->next_to_use),
		       rx->regs + WL_RING_TAIL);

	wirelat_rx_handle_shortage(rx);
}

static void wirelat_rx_refill_timer(struct timer_list *timer)
{
	struct wirelat_rx *rx = from_timer(rx, timer, refill_timer);

	napi_schedule(&rx->napi);
}

/* Frees the buffer of a descriptor that no xdp_buff has been made for. */
static void wirelat_rx_discard(struct wirelat_rx *rx, u32 index)
{
	if (rx->xsk_pool)
		xsk_buff_free(rx->xsk_buffs[index]);
	else
		page_pool_put_full_page(rx->page_pool, rx->pages[index], false);
}

/* A UMEM frame comes with an xdp_buff; a page gets @page_xdp. */
static struct xdp_buff *wirelat_rx_take(struct wirelat_rx *rx, u32 index,
					u32 len, struct xdp_buff *page_xdp)
{
	struct page *page;

	if (rx->xsk_pool) {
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
	xdp_init_buff(page_xdp, PAGE_SIZE, &rx->page_rxq);
	xdp_prepare_buff(page_xdp, page_address(page), WIRELAT_RX_HEADROOM, len,
			 true);

	return page_xdp;
}

static void wirelat_rx_recycle(struct wirelat_rx *rx, struct xdp_buff *xdp)
{
	if (rx->xsk_pool)
		xsk_buff_free(xdp);
	else
		page_pool_recycle_direct(rx->page_pool,
					 virt_to_page(xdp->data));
}

/* The stack must not hold the application's memory, so it gets a copy. */
static struct sk_buff *wirelat_rx_copy_skb(struct wirelat_rx *rx,
					   struct xdp_buff *xdp)
{
	u32 len = xdp->data_end - xdp->data_meta;
	struct sk_buff *skb;

	skb = napi_alloc_skb(&rx->napi, len);
	if (unlikely(!skb))
		return NULL;

	skb_put_data(skb, xdp->data_meta, len);
	xsk_buff_free(xdp);

	return skb;
}

static struct sk_buff *wirelat_rx_build_skb(struct xdp_buff *xdp)
{
	struct sk_buff *skb;

	skb = napi_build_skb(xdp->data_hard_start, PAGE_SIZE);
	if (unlikely(!skb))
		return NULL;

	skb_mark_for_recycle(skb);
	skb_reserve(skb, xdp->data_meta - xdp->data_hard_start);
	__skb_put(skb, xdp->data_end - xdp->data_meta);

	return skb;
}

static void wirelat_rx_pass(struct wirelat_queue *q, struct xdp_buff *xdp)
{
	u32 meta_len = xdp->data - xdp->data_meta;
	struct wirelat_rx *rx = &q->rx;
	struct sk_buff *skb;

	skb = rx->xsk_pool ? wirelat_rx_copy_skb(rx, xdp) :
			     wirelat_rx_build_skb(xdp);
	if (unlikely(!skb)) {
		wirelat_rx_count(rx, WIRELAT_RX_DROPPED, 1);
		wirelat_rx_recycle(rx, xdp);
		return;
	}

	if (meta_len) {
		__skb_pull(skb, meta_len);
		skb_metadata_set(skb, meta_len);
	}
	skb_record_rx_queue(skb, q->index);
	skb->protocol = eth_type_trans(skb, q->wl->netdev);
	napi_gro_receive(&rx->napi, skb);
}

/* Consumes @xdp, also on failure. */
static int wirelat_rx_reflect(struct wirelat_queue *q, struct xdp_buff *xdp)
{
	/* This copies a UMEM frame into a new page, and frees it. */
	struct xdp_frame *frame = xdp_convert_buff_to_frame(xdp);
	int err;

	if (unlikely(!frame)) {
		wirelat_rx_recycle(&q->rx, xdp);
		return -ENOMEM;
	}

	err = wirelat_tx_reflect(q, frame);
	if (unlikely(err))
		xdp_return_frame_rx_napi(frame);

	return err;
}

/* Consumes @xdp, also on failure. */
static int wirelat_rx_redirect(struct wirelat_queue *q, struct bpf_prog *prog,
			       struct xdp_buff *xdp)
{
	struct xdp_frame *frame = NULL;
	int err;

	/* The core would copy a UMEM frame too, but leak the copy on failure. */
	if (q->rx.xsk_pool && !wirelat_redirects_to_xsk())
		frame = xdp_convert_buff_to_frame(xdp);

	if (frame)
		err = xdp_do_redirect_frame(q->wl->netdev, xdp, frame, prog);
	else
		err = xdp_do_redirect(q->wl->netdev, xdp, prog);

	if (unlikely(err) && frame)
		xdp_return_frame_rx_napi(frame);
	else if (unlikely(err))
		wirelat_rx_recycle(&q->rx, xdp);

	return err;
}

/* Consumes @xdp, and returns the WIRELAT_FLUSH_* work that this leaves. */
static u32 wirelat_rx_deliver(struct wirelat_queue *q, struct bpf_prog *prog,
			      struct xdp_buff *xdp)
{
	u32 action = prog ? bpf_prog_run_xdp(prog, xdp) : XDP_PASS;
	struct net_device *netdev = q->wl->netdev;
	struct wirelat_rx *rx = &q->rx;

	switch (action) {
	case XDP_REDIRECT:
		if (likely(!wirelat_rx_redirect(q, prog, xdp))) {
			wirelat_rx_count(rx, WIRELAT_RX_XDP_REDIRECT, 1);
			return WIRELAT_FLUSH_REDIRECT;
		}
		break;
	case XDP_PASS:
		wirelat_rx_pass(q, xdp);
		return 0;
	case XDP_TX:
		if (likely(!wirelat_rx_reflect(q, xdp))) {
			wirelat_rx_count(rx, WIRELAT_RX_XDP_TX, 1);
			return WIRELAT_FLUSH_TX;
		}
		break;
	case XDP_DROP:
		wirelat_rx_count(rx, WIRELAT_RX_XDP_DROP, 1);
		wirelat_rx_recycle(rx, xdp);
		return 0;
	default:
		bpf_warn_invalid_xdp_action(netdev, prog, action);
		fallthrough;
	case XDP_ABORTED:
		wirelat_rx_recycle(rx, xdp);
		break;
	}

	trace_xdp_exception(netdev, prog, action);
	wirelat_rx_count(rx, WIRELAT_RX_XDP_ERRORS, 1);

	return 0;
}

/* Returns the status of the descriptor at @seq, or 0 if it holds no frame. */
static u32 wirelat_rx_status(const struct wirelat_rx *rx, u32 seq)
{
	u32 status;

	/* Beyond the last posted buffer, WL_RXD_DD is left from earlier laps. */
	if (seq == rx->next_to_use)
		return 0;

	status =
		le32_to_cpu(READ_ONCE(rx->descs[wirelat_rx_index(seq)].status));

	return status & WL_RXD_DD ? status : 0;
}

/* Returns the number of the first frame that has not arrived yet. */
u32 wirelat_rx_completed_seq(const struct wirelat_rx *rx)
{
	u32 seq = rx->next_to_clean;

	while (wirelat_rx_status(rx, seq))
		seq++;

	return seq;
}

/* Every frame that the NIC accepts fits one buffer. */
static bool wirelat_rx_is_good(u32 status, u32 len)
{
	return (status & (WL_RXD_EOP | WL_RXD_ERRORS)) == WL_RXD_EOP &&
	       len >= ETH_HLEN && len <= WIRELAT_RX_MAX_LEN;
}

static int wirelat_rx_clean(struct wirelat_queue *q, int budget)
{
	struct bpf_prog *prog = rcu_dereference_bh(q->wl->xdp_prog);
	u32 packets = 0, bytes = 0, flush = 0;
	struct wirelat_rx *rx = &q->rx;
	struct xdp_buff page_xdp;
	int done;

	for (done = 0; done < budget; done++) {
		u32 seq = rx->next_to_clean;
		u32 status = wirelat_rx_status(rx, seq);
		u32 index = wirelat_rx_index(seq);
		struct xdp_buff *xdp;
		u32 len;

		if (!status)
			break;

		/* The length and the frame are valid only after the status. */
		dma_rmb();
		len = le16_to_cpu(rx->descs[index].len);
		rx->next_to_clean++;

		if (unlikely(!wirelat_rx_is_good(status, len))) {
			wirelat_rx_count(rx, WIRELAT_RX_ERRORS, 1);
			wirelat_rx_discard(rx, index);
			continue;
		}

		xdp = wirelat_rx_take(rx, index, len, &page_xdp);
		trace_wirelat_rx_frame(q->wl->netdev, q->index, seq, xdp->data,
				       len);
		flush |= wirelat_rx_deliver(q, prog, xdp);
		packets++;
		bytes += len;
	}

	if (flush & WIRELAT_FLUSH_TX)
		wirelat_tx_flush(q);
	if (flush & WIRELAT_FLUSH_REDIRECT)
		xdp_do_flush();

	wirelat_rx_count(rx, WIRELAT_RX_PACKETS, packets);
	wirelat_rx_count(rx, WIRELAT_RX_BYTES, bytes);

	return done;
}

static int wirelat_rx_poll(struct napi_struct *napi, int budget)
{
	struct wirelat_queue *q = container_of(napi, typeof(*q), rx.napi);
	u32 causes = WL_INT_RXQ(q->index);
	struct wirelat_rx *rx = &q->rx;
	int done;

	/* netpoll may call from any context, and wants only TX completions. */
	if (unlikely(!budget))
		return 0;

	done = wirelat_rx_clean(q, budget);

	/* A socket that prefers busy polling sends by running this poll. */
	if (rx->xsk_pool) {
		WRITE_ONCE(rx->serves_tx, true);
		causes |= WL_INT_TXQ(q->index);
		wirelat_tx_service(q, budget);
	}

	if (wirelat_rx_unused(rx) >= WIRELAT_RX_REFILL_BATCH)
		wirelat_rx_refill(rx);
	wirelat_rx_count(rx, WIRELAT_RX_POLLS, 1);

	if (done < budget && napi_complete_done(napi, done)) {
		WRITE_ONCE(rx->serves_tx, false);
		wirelat_write(q->wl, WL_IMS, causes);
	}

	return done;
}

void wirelat_rx_init(struct wirelat_queue *q)
{
	struct wirelat_rx *rx = &q->rx;

	rx->regs = q->wl->regs + WL_RX_RING(q->index);
	u64_stats_init(&rx->syncp);
	timer_setup(&rx->refill_timer, wirelat_rx_refill_timer, 0);
	netif_napi_add(q->wl->netdev, &rx->napi, wirelat_rx_poll);
}

/* Tells XDP of one kind of buffer. xdp_rxq_info_unreg() undoes it. */
int wirelat_rx_register(struct wirelat_queue *q, struct xdp_rxq_info *rxq,
			enum xdp_mem_type type, void *allocator)
{
	int err;

	/* Sockets learn from here which NAPI instance to busy-poll. */
	err = xdp_rxq_info_reg(rxq, q->wl->netdev, q->index,
			       q->rx.napi.napi_id);
	if (err)
		return err;

	err = xdp_rxq_info_reg_mem_model(rxq, type, allocator);
	if (err)
		xdp_rxq_info_unreg(rxq);

	return err;
}

static int wirelat_rx_create_page_pool(struct wirelat_queue *q)
{
	struct device *dev = &q->wl->pdev->dev;
	/* Always fit for XDP_TX, so that attaching a program changes nothing. */
	struct page_pool_params params = {
		.flags = PP_FLAG_DMA_MAP | PP_FLAG_DMA_SYNC_DEV,
		.pool_size = WIRELAT_RX_DESCS + WIRELAT_TX_DESCS,
		.nid = dev_to_node(dev),
		.dev = dev,
		.dma_dir = DMA_BIDIRECTIONAL,
		.offset = WIRELAT_RX_HEADROOM,
		.max_len = WIRELAT_RX_MAX_LEN,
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

int wirelat_rx_alloc(struct wirelat_queue *q)
{
	struct device *dev = &q->wl->pdev->dev;
	struct wirelat_rx *rx = &q->rx;
	int err = -ENOMEM;

	rx->pages = kcalloc(WIRELAT_RX_DESCS, sizeof(*rx->pages), GFP_KERNEL);
	if (!rx->pages)
		return -ENOMEM;

	rx->descs = dma_alloc_coherent(dev, WIRELAT_RX_RING_BYTES, &rx->dma,
				       GFP_KERNEL);
	if (!rx->descs)
		goto err_free_pages;

	err = wirelat_rx_create_page_pool(q);
	if (err)
		goto err_free_descs;

	return 0;

err_free_descs:
	dma_free_coherent(dev, WIRELAT_RX_RING_BYTES, rx->descs, rx->dma);
err_free_pages:
	kfree(rx->pages);
	return err;
}

void wirelat_rx_free(struct wirelat_queue *q)
{
	struct wirelat_rx *rx = &q->rx;

	xdp_rxq_info_unreg(&rx->page_rxq);
	page_pool_destroy(rx->page_pool);
	dma_free_coherent(&q->wl->pdev->dev, WIRELAT_RX_RING_BYTES, rx->descs,
			  rx->dma);
	kfree(rx->pages);
}

void wirelat_rx_start(struct wirelat_queue *q)
{
	struct wirelat_rx *rx = &q->rx;

	/* The NIC begins at descriptor 0, and frame numbers must keep rising. */
	rx->next_to_clean = round_up(rx->next_to_clean, WIRELAT_RX_DESCS);
	rx->next_to_use = rx->next_to_clean;
	wirelat_hw_set_ring(rx->regs, rx->dma, WIRELAT_RX_RING_BYTES);

	/* The first poll fills the ring and unmasks the vector. */
	napi_enable(&rx->napi);
	local_bh_disable();
	napi_schedule(&rx->napi);
	local_bh_enable();
}

void wirelat_rx_stop(struct wirelat_queue *q)
{
	napi_disable(&q->rx.napi);
	del_timer_sync(&q->rx.refill_timer);
}

/* Frees the posted buffers, once the NIC can no longer write to them. */
void wirelat_rx_drain(struct wirelat_queue *q)
{
	struct wirelat_rx *rx = &q->rx;

	while (wirelat_rx_posted(rx))
		wirelat_rx_discard(rx, wirelat_rx_index(rx->next_to_clean++));
}
