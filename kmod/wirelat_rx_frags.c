// SPDX-License-Identifier: GPL-2.0
/* Received frames that span buffers, and copies of frames in a UMEM. */

#include <linux/vmalloc.h>

#include "wirelat_rx.h"

static void wirelat_rx_add_frag(struct xdp_buff *head, struct page *page,
				u32 offset, u32 len)
{
	struct skb_shared_info *info = xdp_get_shared_info_from_buff(head);
	u32 count = 0, total = 0;

	if (xdp_buff_has_frags(head)) {
		count = info->nr_frags;
		total = info->xdp_frags_size;
	}

	/* In a UMEM, the application can overwrite the count. */
	count = min_t(u32, count, MAX_SKB_FRAGS - 1);
	skb_frag_fill_page_desc(&info->frags[count], page, offset, len);
	info->nr_frags = count + 1;
	info->xdp_frags_size = total + len;
	xdp_buff_set_frags_flag(head);
}

static void wirelat_rx_add_page(struct xdp_buff *head, void *data, u32 len)
{
	struct page *page = virt_to_page(data);

	wirelat_rx_add_frag(head, page, offset_in_page(data), len);
	if (page_is_pfmemalloc(page))
		xdp_buff_set_frag_pfmemalloc(head);
}

/* A UMEM is a vmap(), but programs reach a fragment through its page. */
static void wirelat_rx_add_chunk(struct xdp_buff *head, struct xdp_buff *chunk)
{
	struct page *last = vmalloc_to_page(chunk->data_end - 1);
	struct page *page = vmalloc_to_page(chunk->data);
	u32 len = chunk->data_end - chunk->data;
	u32 offset = offset_in_page(chunk->data);

	/* An unaligned chunk may span pages that only an IOMMU makes adjacent.
	 * Programs then see its first part; the socket and the stack get it all.
	 */
	if (page_to_pfn(last) != page_to_pfn(page) + 1)
		len = min_t(u32, len, PAGE_SIZE - offset);

	wirelat_rx_add_frag(head, page, offset, len);
	wirelat_xsk_add_frag(chunk);
}

/* An application may put a chunk on the fill ring twice. Its frames are garbage
 * then, but linking the chunk twice would corrupt the pool's lists.
 */
static bool wirelat_rx_next_is_taken(const struct wirelat_rx *rx,
				     const struct xdp_buff *head)
{
	struct xdp_buff *next = rx->xsk_buffs[rx->next_to_clean & rx->mask];

	return next == head || wirelat_xsk_is_listed(next);
}

/* Adds the ring's next @count buffers to the frame of @total bytes that begins
 * in @head.
 *
 * The NIC's buffer size is coarse, and the same for both queues, so it may
 * split a frame that has room in one buffer. Such a frame is joined again, since
 * programs and sockets expect fragments only where they are needed.
 */
void wirelat_rx_gather(struct wirelat_rx *rx, struct xdp_buff *head, u32 count,
		       u32 total)
{
	bool linear = total <= wirelat_rx_room(rx);
	bool xsk = rx->xsk_pool;

	while (count--) {
		struct xdp_buff page_xdp, *next;
		u32 len;

		if (xsk && unlikely(wirelat_rx_next_is_taken(rx, head))) {
			rx->next_to_clean++;
			continue;
		}

		next = wirelat_rx_take(rx, xsk, &page_xdp);
		len = next->data_end - next->data;
		if (linear || !len) {
			memcpy(head->data_end, next->data, len);
			head->data_end += len;
			wirelat_rx_recycle(rx, xsk, next);
		} else if (xsk) {
			wirelat_rx_add_chunk(head, next);
		} else {
			wirelat_rx_add_page(head, next->data, len);
		}
	}
}

/* Copies bytes to the end of @copy: into its first page while that has room. */
static int wirelat_rx_append(struct wirelat_rx *rx, struct xdp_buff *copy,
			     const void *data, u32 len)
{
	u32 part = min_t(u32, len, xdp_data_hard_end(copy) - copy->data_end);

	memcpy(copy->data_end, data, part);
	copy->data_end += part;

	while (len -= part) {
		struct page *page = page_pool_dev_alloc_pages(rx->page_pool);

		if (!page)
			return -ENOMEM;

		data += part;
		part = min_t(u32, len, PAGE_SIZE);
		memcpy(page_address(page), data, part);
		wirelat_rx_add_page(copy, page_address(page), part);
	}

	return 0;
}

/* Moves a frame from the UMEM into our own pages, since nobody else may hold
 * the application's memory. Consumes @xdp, and returns @copy or NULL.
 *
 * The core has such a copy too, but it loses fragments, and leaks its page when
 * a redirect fails.
 */
struct xdp_buff *wirelat_rx_copy_out(struct wirelat_rx *rx,
				     struct xdp_buff *xdp,
				     struct xdp_buff *copy)
{
	struct page *page = page_pool_dev_alloc_pages(rx->page_pool);
	struct xdp_buff *frag;
	int err;

	if (unlikely(!page)) {
		xsk_buff_free(xdp);
		return NULL;
	}

	wirelat_rx_wrap_page(rx, page, 0, copy);
	err = wirelat_rx_append(rx, copy, xdp->data_meta,
				xdp->data_end - xdp->data_meta);
	copy->data += xdp->data - xdp->data_meta;

	/* Unlike the shared info, this list is beyond the application's reach. */
	while ((frag = wirelat_xsk_pop_frag(xdp))) {
		err = err   ?:
			      wirelat_rx_append(rx, copy, frag->data,
						frag->data_end - frag->data);
		xsk_buff_free(frag);
	}
	xsk_buff_free(xdp);

	if (unlikely(err)) {
		wirelat_rx_recycle(rx, false, copy);
		return NULL;
	}

	return copy;
}
