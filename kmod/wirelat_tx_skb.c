// SPDX-License-Identifier: GPL-2.0
/* Transmitting for the stack, with checksum, segmentation and VLAN offload. */

#include <linux/bitfield.h>
#include <linux/ethtool.h>
#include <linux/ip.h>
#include <linux/tcp.h>
#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "wirelat_tx.h"

/* By an erratum, a TSO's first descriptor must not end with the headers. */
#define WIRELAT_TSO_FIRST_PAYLOAD 4

netdev_features_t wirelat_features_check(struct sk_buff *skb,
					 struct net_device *netdev,
					 netdev_features_t features)
{
	struct wirelat *wl = netdev_priv(netdev);

	if (skb->ip_summed == CHECKSUM_PARTIAL &&
	    skb_checksum_start_offset(skb) + skb->csum_offset >
		    WL_TX_MAX_HEADERS)
		features &= ~(NETIF_F_CSUM_MASK | NETIF_F_GSO_MASK);

	/* Below a gigabit, segmentation can hang the transmitter. */
	if (skb_is_gso(skb) &&
	    (READ_ONCE(wl->link.speed) != SPEED_1000 || !skb_is_gso_tcp(skb) ||
	     skb_tcp_all_headers(skb) > WL_TX_MAX_HEADERS))
		features &= ~NETIF_F_GSO_MASK;

	return vlan_features_check(skb, features);
}

/* The NIC fills in each segment's lengths, and adds them to the checksums. */
static int wirelat_tx_prepare_tso(struct sk_buff *skb)
{
	u32 first = skb_tcp_all_headers(skb) + WIRELAT_TSO_FIRST_PAYLOAD;
	struct iphdr *ip;

	if (!pskb_may_pull(skb, min(first, skb->len)) || skb_cow_head(skb, 0))
		return -ENOMEM;

	if (skb_is_gso_v6(skb)) {
		tcp_v6_gso_csum_prep(skb);
		return 0;
	}

	ip = ip_hdr(skb);
	ip->tot_len = 0;
	ip->check = 0;
	tcp_hdr(skb)->check = ~tcp_v4_check(0, ip->saddr, ip->daddr, 0);

	return 0;
}

/* Every offloaded frame needs this, since the queues share the NIC's context.
 * Returns the options for the frame's data descriptors.
 */
static u32 wirelat_tx_put_context(struct wirelat_tx *tx,
				  const struct sk_buff *skb)
{
	u32 start = skb_checksum_start_offset(skb);
	u32 cmd = WL_TXD_DEXT, options = WL_TXD_TXSM;
	struct wirelat_tx_context *context;

	context = &wirelat_tx_desc(tx, tx->next_to_use++)->context;
	*context = (struct wirelat_tx_context){
		.l4_start = start,
		.l4_check = start + skb->csum_offset,
	};

	if (skb->csum_offset == offsetof(struct tcphdr, check))
		cmd |= WL_TXD_CONTEXT_TCP;

	if (skb_is_gso(skb)) {
		context->ip_start = skb_network_offset(skb);
		context->header_len = skb_tcp_all_headers(skb);
		context->mss = cpu_to_le16(skb_shinfo(skb)->gso_size);
		cmd |= WL_TXD_TSE | (skb->len - context->header_len);

		if (!skb_is_gso_v6(skb)) {
			context->ip_check = context->ip_start +
					    offsetof(struct iphdr, check);
			context->ip_end = cpu_to_le16(start - 1);
			cmd |= WL_TXD_CONTEXT_IPV4;
			options |= WL_TXD_IXSM;
		}
	}
	context->cmd_len = cpu_to_le32(cmd);

	return options;
}

/* Returns the job, or NULL with the ring as it was. */
static struct wirelat_tx_slot *wirelat_tx_post_skb(struct wirelat_queue *q,
						   struct sk_buff *skb)
{
	u32 cmd = 0, options = 0, packets = 1, bytes = skb->len;
	struct wirelat_tx *tx = &q->tx;
	u32 first = tx->next_to_use;
	int err;

	if (skb_is_gso(skb)) {
		if (unlikely(wirelat_tx_prepare_tso(skb)))
			return NULL;

		cmd |= WL_TXD_TSE;
		packets = DIV_ROUND_UP(skb->len - skb_tcp_all_headers(skb),
				       skb_shinfo(skb)->gso_size);
		bytes += (packets - 1) * skb_tcp_all_headers(skb);
		wirelat_tx_count(tx, WIRELAT_TX_TSO, 1);
	} else if (unlikely(skb->len > tx->max_len)) {
		/* It was queued under a larger MTU. */
		return NULL;
	}

	if (skb->ip_summed == CHECKSUM_PARTIAL) {
		cmd |= WL_TXD_DEXT | WL_TXD_DATA;
		options = wirelat_tx_put_context(tx, skb);
	}

	if (skb_vlan_tag_present(skb)) {
		cmd |= WL_TXD_VLE;
		options |= FIELD_PREP(WL_TXD_VLAN, skb_vlan_tag_get(skb));
	}

	err = wirelat_tx_map(q, virt_to_page(skb->data),
			     offset_in_page(skb->data), skb_headlen(skb), cmd,
			     options);
	for (int i = 0; !err && i < skb_shinfo(skb)->nr_frags; i++) {
		const skb_frag_t *frag = &skb_shinfo(skb)->frags[i];

		err = wirelat_tx_map(q, skb_frag_page(frag), skb_frag_off(frag),
				     skb_frag_size(frag), cmd, options);
	}
	if (unlikely(err)) {
		wirelat_tx_unwind(q, first);
		return NULL;
	}

	wirelat_tx_end_frame(q, skb->len, cmd, options);

	return wirelat_tx_end_job(tx, first, WIRELAT_TX_KIND_SKB, packets,
				  bytes);
}

netdev_tx_t wirelat_start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct wirelat *wl = netdev_priv(netdev);
	struct wirelat_queue *q = &wl->queues[skb_get_queue_mapping(skb)];
	struct wirelat_tx *tx = &q->tx;
	struct wirelat_tx_slot *job;

	/* The core wakes queues of its own accord, as in netif_device_attach(). */
	if (unlikely(!tx->running))
		goto drop;

	if (unlikely(wirelat_tx_stack_room(tx) < WIRELAT_TX_SKB_DESCS)) {
		netif_tx_stop_queue(tx->txq);
		return NETDEV_TX_BUSY;
	}

	/* Before TSO blanks the lengths in the headers. */
	wirelat_tx_announce(q, skb->data, skb_headlen(skb));
	job = wirelat_tx_post_skb(q, skb);
	if (unlikely(!job)) {
		/* Earlier frames may have left their doorbell to this one. */
		wirelat_tx_doorbell(q);
		goto drop;
	}

	job->skb = skb;
	tx->stack_used += job->descs;
	skb_tx_timestamp(skb);

	if (wirelat_tx_stack_room(tx) < WIRELAT_TX_SKB_DESCS)
		netif_tx_stop_queue(tx->txq);
	if (__netdev_tx_sent_queue(tx->txq, job->bytes, netdev_xmit_more()))
		wirelat_tx_doorbell(q);

	return NETDEV_TX_OK;

drop:
	wirelat_tx_count(tx, WIRELAT_TX_DROPPED, 1);
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}
