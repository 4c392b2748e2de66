// SPDX-License-Identifier: GPL-2.0
/* The RX poll, which delivers frames to XDP and the stack. One loop serves both
 * pages and UMEM frames, and is compiled once for each: @xsk is a constant
 * wherever it appears here.
 */

#include <linux/bpf_trace.h>
#include <linux/etherdevice.h>
#include <linux/filter.h>

#include "wirelat_rx.h"
#include "wirelat_trace.h"

/* So many buffers share one write of the tail. */
#define WIRELAT_RX_REFILL_BATCH 16
/* Shorter frames are copied, or each would charge its socket a whole page. */
#define WIRELAT_RX_COPYBREAK 256

/* Work that a poll puts off until its last frame. */
#define WIRELAT_FLUSH_TX       BIT(0)
#define WIRELAT_FLUSH_REDIRECT BIT(1)

static u16 wirelat_rx_vlan_tag(const struct wirelat_rx *rx)
{
	return le16_to_cpu(wirelat_rx_current(rx)->done.vlan);
}

/* The NIC strips tags whenever it may insert them. A program, and the socket
 * behind it, must see the frame as it was on the wire.
 */
static void wirelat_rx_restore_vlan(struct wirelat_rx *rx, struct xdp_buff *xdp)
{
	struct vlan_ethhdr *eth = xdp->data - VLAN_HLEN;

	memmove(eth, xdp->data, 2 * ETH_ALEN);
	eth->h_vlan_proto = htons(ETH_P_8021Q);
	eth->h_vlan_TCI = htons(wirelat_rx_vlan_tag(rx));
	xdp->data = eth;
	xdp->data_meta = eth;
}

static struct sk_buff *wirelat_rx_copy_skb(struct wirelat_rx *rx,
					   const struct xdp_buff *xdp)
{
	u32 len = xdp->data_end - xdp->data_meta;
	struct sk_buff *skb;

	skb = napi_alloc_skb(&rx->napi, len);
	if (likely(skb))
		__skb_put_data(skb, xdp->data_meta, len);

	return skb;
}

static struct sk_buff *wirelat_rx_build_skb(struct xdp_buff *xdp)
{
	struct skb_shared_info *info = xdp_get_shared_info_from_buff(xdp);
	u8 frags = xdp_buff_has_frags(xdp) ? info->nr_frags : 0;
	struct sk_buff *skb;

	skb = napi_build_skb(xdp->data_hard_start, PAGE_SIZE);
	if (unlikely(!skb))
		return NULL;

	skb_mark_for_recycle(skb);
	skb_reserve(skb, xdp->data_meta - xdp->data_hard_start);
	__skb_put(skb, xdp->data_end - xdp->data_meta);
	if (frags)
		xdp_update_skb_shared_info(skb, frags, info->xdp_frags_size,
					   frags * PAGE_SIZE,
					   xdp_buff_is_frag_pfmemalloc(xdp));

	return skb;
}

/* Consumes @xdp, also on failure. */
static struct sk_buff *wirelat_rx_make_skb(struct wirelat_rx *rx,
					   struct xdp_buff *xdp)
{
	bool xsk = rx->xsk_pool;
	struct xdp_buff copy;
	struct sk_buff *skb;

	if (xdp->data_end - xdp->data <= WIRELAT_RX_COPYBREAK &&
	    !xdp_buff_has_frags(xdp)) {
		skb = wirelat_rx_copy_skb(rx, xdp);
		wirelat_rx_recycle(rx, xsk, xdp);
		return skb;
	}

	if (xsk) {
		xdp = wirelat_rx_copy_out(rx, xdp, &copy);
		if (unlikely(!xdp))
			return NULL;
	}

	skb = wirelat_rx_build_skb(xdp);
	if (unlikely(!skb))
		wirelat_rx_recycle(rx, false, xdp);

	return skb;
}

static void wirelat_rx_offloads(struct wirelat_rx *rx, struct sk_buff *skb,
				netdev_features_t features)
{
	const union wirelat_rx_desc *desc = wirelat_rx_current(rx);
	u32 status = le32_to_cpu(desc->done.status);
	u32 type = wirelat_rx_hash_type(desc);

	/* The stack has the last word on a checksum that the NIC rejects. */
	if (unlikely(status & (WL_RXD_IPE | WL_RXD_TCPE)))
		wirelat_rx_count(rx, WIRELAT_RX_CSUM_BAD, 1);
	else if ((features & NETIF_F_RXCSUM) &&
		 (status & (WL_RXD_TCPCS | WL_RXD_UDPCS)))
		skb->ip_summed = CHECKSUM_UNNECESSARY;

	if (type != WL_RSS_NONE && (features & NETIF_F_RXHASH))
		skb_set_hash(skb, le32_to_cpu(desc->done.rss_hash),
			     type == WL_RSS_TCP_IPV4 ||
					     type == WL_RSS_TCP_IPV6 ?
				     PKT_HASH_TYPE_L4 :
				     PKT_HASH_TYPE_L3);
}

/* Consumes @xdp. @stripped says that its VLAN tag is only in the descriptor. */
static void wirelat_rx_pass(struct wirelat_queue *q, struct xdp_buff *xdp,
			    bool stripped)
{
	struct net_device *netdev = q->wl->netdev;
	u32 meta_len = xdp->data - xdp->data_meta;
	struct wirelat_rx *rx = &q->rx;
	struct sk_buff *skb;

	skb = wirelat_rx_make_skb(rx, xdp);
	if (unlikely(!skb)) {
		wirelat_rx_count(rx, WIRELAT_RX_DROPPED, 1);
		return;
	}

	if (meta_len) {
		__skb_pull(skb, meta_len);
		skb_metadata_set(skb, meta_len);
	}
	if (stripped)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q),
				       wirelat_rx_vlan_tag(rx));
	wirelat_rx_offloads(rx, skb, netdev->features);
	skb_record_rx_queue(skb, q->index);
	skb->protocol = eth_type_trans(skb, netdev);
	napi_gro_receive(&rx->napi, skb);
}

/* Carries out XDP_TX or XDP_REDIRECT to anything but a zero-copy socket.
 * Consumes @xdp, also on failure.
 */
static int wirelat_rx_forward(struct wirelat_queue *q, struct bpf_prog *prog,
			      struct xdp_buff *xdp, u32 action)
{
	struct wirelat_rx *rx = &q->rx;
	struct xdp_frame *frame;
	struct xdp_buff copy;
	int err;

	if (rx->xsk_pool) {
		xdp = wirelat_rx_copy_out(rx, xdp, &copy);
		if (unlikely(!xdp))
			return -ENOMEM;
	}

	if (action == XDP_REDIRECT) {
		err = xdp_do_redirect(q->wl->netdev, xdp, prog);
	} else {
		frame = xdp_convert_buff_to_frame(xdp);
		err = frame ? wirelat_tx_reflect(q, frame) : -EOVERFLOW;
	}

	if (unlikely(err))
		wirelat_rx_recycle(rx, false, xdp);

	return err;
}

/* Consumes @xdp, and returns the WIRELAT_FLUSH_* work that this leaves. */
static __always_inline u32 wirelat_rx_run_xdp(struct wirelat_queue *q, bool xsk,
					      struct bpf_prog *prog,
					      struct xdp_buff *xdp)
{
	u32 action = bpf_prog_run_xdp(prog, xdp);
	struct wirelat_rx *rx = &q->rx;

	if (xsk &&
	    likely(action == XDP_REDIRECT && wirelat_redirects_to_xsk())) {
		if (likely(!xdp_do_redirect(q->wl->netdev, xdp, prog))) {
			wirelat_rx_count(rx, WIRELAT_RX_XSK, 1);
			return WIRELAT_FLUSH_REDIRECT;
		}
		xsk_buff_free(xdp);
		goto exception;
	}

	switch (action) {
	case XDP_PASS:
		wirelat_rx_pass(q, xdp, false);
		return 0;
	case XDP_DROP:
		wirelat_rx_count(rx, WIRELAT_RX_XDP_DROP, 1);
		wirelat_rx_recycle(rx, xsk, xdp);
		return 0;
	case XDP_TX:
		if (unlikely(wirelat_rx_forward(q, prog, xdp, action)))
			break;
		wirelat_rx_count(rx, WIRELAT_RX_XDP_TX, 1);
		return WIRELAT_FLUSH_TX;
	case XDP_REDIRECT:
		if (unlikely(wirelat_rx_forward(q, prog, xdp, action)))
			break;
		wirelat_rx_count(rx, WIRELAT_RX_XDP_REDIRECT, 1);
		return WIRELAT_FLUSH_REDIRECT;
	default:
		bpf_warn_invalid_xdp_action(q->wl->netdev, prog, action);
		fallthrough;
	case XDP_ABORTED:
		wirelat_rx_recycle(rx, xsk, xdp);
		break;
	}

exception:
	trace_xdp_exception(q->wl->netdev, prog, action);
	wirelat_rx_count(rx, WIRELAT_RX_XDP_ERRORS, 1);

	/* A broadcast that fails halfway has queued some of its copies. */
	return action == XDP_REDIRECT ? WIRELAT_FLUSH_REDIRECT : 0;
}

/* Returns the status of the descriptor at @position, or 0 if it is not done. */
static u32 wirelat_rx_status(const struct wirelat_rx *rx, u32 position)
{
	const union wirelat_rx_desc *desc = wirelat_rx_desc(rx, position);
	u32 status;

	/* Beyond the last posted buffer, WL_RXD_DD is left from earlier laps. */
	if (position == rx->next_to_use)
		return 0;

	status = le32_to_cpu(READ_ONCE(desc->done.status));

	return status & WL_RXD_DD ? status : 0;
}

/* A frame's number is the position of its last descriptor. Returns the least
 * number that a frame which has not arrived yet can get.
 */
u32 wirelat_rx_completed_seq(const struct wirelat_rx *rx)
{
	u32 seq = rx->next_to_clean;

	while (wirelat_rx_status(rx, seq))
		seq++;

	return seq;
}

/* Measures the next frame. Returns its status, or 0 until all of it is there. */
static __always_inline u32 wirelat_rx_peek(const struct wirelat_rx *rx,
					   u32 *count, u32 *len)
{
	u32 status;

	*count = 0;
	*len = 0;
	do {
		u32 position = rx->next_to_clean + (*count)++;

		status = wirelat_rx_status(rx, position);
		if (!status)
			return 0;

		/* The rest of the descriptor and the data follow the status. */
		dma_rmb();
		*len += le16_to_cpu(wirelat_rx_desc(rx, position)->done.len);
	} while (unlikely(!(status & WL_RXD_EOP)));

	return status;
}

static __always_inline int wirelat_rx_clean(struct wirelat_queue *q, bool xsk,
					    int budget)
{
	struct bpf_prog *prog = rcu_dereference_bh(q->wl->xdp_prog);
	struct net_device *netdev = q->wl->netdev;
	u32 bad = 0, bytes = 0, flush = 0;
	struct wirelat_rx *rx = &q->rx;
	struct xdp_buff page_xdp;
	int done;

	for (done = 0; done < budget; done++) {
		u32 count, len, status = wirelat_rx_peek(rx, &count, &len);
		bool stripped = status & WL_RXD_VP;
		struct xdp_buff *xdp;

		if (!status)
			break;

		if (unlikely((status & WL_RXD_ERRORS) || len < ETH_HLEN ||
			     len > rx->max_len || count > MAX_SKB_FRAGS)) {
			wirelat_rx_discard(rx, count);
			bad++;
			continue;
		}

		xdp = wirelat_rx_take(rx, xsk, &page_xdp);
		if (unlikely(count > 1))
			wirelat_rx_gather(rx, xdp, count - 1, len);

		if (unlikely(stripped) &&
		    (prog || !(netdev->features & NETIF_F_HW_VLAN_CTAG_RX))) {
			wirelat_rx_restore_vlan(rx, xdp);
			stripped = false;
		}

		trace_wirelat_rx_frame(netdev, q->index, rx->next_to_clean - 1,
				       xdp->data, xdp->data_end - xdp->data);
		if (prog)
			flush |= wirelat_rx_run_xdp(q, xsk, prog, xdp);
		else
			wirelat_rx_pass(q, xdp, stripped);
		bytes += len;
	}

	if (flush & WIRELAT_FLUSH_TX)
		wirelat_tx_flush(q);
	if (flush & WIRELAT_FLUSH_REDIRECT)
		xdp_do_flush();

	wirelat_rx_count(rx, WIRELAT_RX_PACKETS, done - bad);
	wirelat_rx_count(rx, WIRELAT_RX_BYTES, bytes);
	wirelat_rx_count(rx, WIRELAT_RX_ERRORS, bad);

	return done;
}

int wirelat_rx_poll(struct napi_struct *napi, int budget)
{
	struct wirelat_queue *q = container_of(napi, typeof(*q), rx.napi);
	struct wirelat_rx *rx = &q->rx;
	int done;

	/* netpoll may call from any context, and wants only TX completions. */
	if (unlikely(!budget))
		return 0;

	if (rx->xsk_pool)
		done = wirelat_rx_clean(q, true, budget);
	else
		done = wirelat_rx_clean(q, false, budget);

	if (wirelat_rx_unused(rx) >= WIRELAT_RX_REFILL_BATCH)
		wirelat_rx_refill(rx);
	wirelat_rx_count(rx, WIRELAT_RX_POLLS, 1);

	/* Set only by the poll's owner, so that a later poll always clears it. */
	if (rx->serves_tx) {
		WRITE_ONCE(rx->polling, true);
		wirelat_tx_service(q, budget);
	}

	if (done < budget && napi_complete_done(napi, done)) {
		WRITE_ONCE(rx->polling, false);
		wirelat_write(q->wl, WL_IMS, rx->causes);
	}

	return done;
}
