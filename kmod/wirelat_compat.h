/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels. Kbuild sets HAVE_*. */

#ifndef WIRELAT_COMPAT_H
#define WIRELAT_COMPAT_H

#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/netdevice.h>
#include <linux/pci.h>
#include <net/xdp_sock_drv.h>

#ifdef HAVE_PAGE_POOL_HELPERS_H
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

#ifndef PCI_IRQ_INTX
#define PCI_IRQ_INTX PCI_IRQ_LEGACY
#endif

/* Zero-copy frames in several buffers need the core to keep room for the shared
 * info at the end of an RX buffer.
 */
#ifdef HAVE_XSK_TAILROOM
#define HAVE_XSK_FRAGS
#endif

#ifndef HAVE_ETHTOOL_PUTS
static inline void ethtool_puts(u8 **data, const char *text)
{
	strscpy(*data, text, ETH_GSTRING_LEN);
	*data += ETH_GSTRING_LEN;
}
#endif

#ifndef HAVE_SKB_FRAG_FILL
static inline void skb_frag_fill_page_desc(skb_frag_t *frag, struct page *page,
					   int offset, int size)
{
	__skb_frag_set_page(frag, page);
	skb_frag_off_set(frag, offset);
	skb_frag_size_set(frag, size);
}
#endif

static inline void wirelat_page_pool_set_owner(struct page_pool_params *params,
					       struct napi_struct *napi)
{
#ifdef HAVE_PAGE_POOL_NETDEV
	params->napi = napi;
	params->netdev = napi->dev;
#endif
}

/* Kbuild compiles each of these only for a kernel that knows its type. */
extern const struct netdev_stat_ops wirelat_stat_ops;
extern const struct xdp_metadata_ops wirelat_xdp_metadata_ops;

static inline void wirelat_set_optional_features(struct net_device *netdev,
						 u32 xsk_frags)
{
#ifdef HAVE_XDP_FEATURES
	netdev->xdp_features = NETDEV_XDP_ACT_BASIC | NETDEV_XDP_ACT_REDIRECT |
			       NETDEV_XDP_ACT_RX_SG | NETDEV_XDP_ACT_NDO_XMIT |
			       NETDEV_XDP_ACT_NDO_XMIT_SG |
			       NETDEV_XDP_ACT_XSK_ZEROCOPY;
#endif
#ifdef HAVE_XSK_FRAGS
	netdev->xdp_zc_max_segs = xsk_frags;
#endif
#ifdef HAVE_XDP_METADATA
	netdev->xdp_metadata_ops = &wirelat_xdp_metadata_ops;
#endif
#ifdef HAVE_QUEUE_STATS
	netdev->stat_ops = &wirelat_stat_ops;
#endif
}

static inline void wirelat_napi_set_irq(struct napi_struct *napi, int irq)
{
#ifdef HAVE_NAPI_MAPPING
	netif_napi_set_irq(napi, irq);
#endif
}

static inline void wirelat_queue_set_napi(struct net_device *netdev, u32 queue,
					  struct napi_struct *rx,
					  struct napi_struct *tx)
{
#ifdef HAVE_NAPI_MAPPING
	netif_queue_set_napi(netdev, queue, NETDEV_QUEUE_TYPE_RX, rx);
	netif_queue_set_napi(netdev, queue, NETDEV_QUEUE_TYPE_TX, tx);
#endif
}

#ifndef HAVE_RXFH_PARAM
struct ethtool_rxfh_param {
	u8 hfunc;
	u32 *indir;
	u8 *key;
};
#endif

int wirelat_get_rxfh(struct net_device *netdev,
		     struct ethtool_rxfh_param *rxfh);
int wirelat_set_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh,
		     struct netlink_ext_ack *extack);

#ifdef HAVE_RXFH_PARAM
#define wirelat_get_rxfh_op wirelat_get_rxfh
#define wirelat_set_rxfh_op wirelat_set_rxfh
#else
static inline int wirelat_get_rxfh_op(struct net_device *netdev, u32 *indir,
				      u8 *key, u8 *hfunc)
{
	struct ethtool_rxfh_param rxfh = { .indir = indir, .key = key };
	int err = wirelat_get_rxfh(netdev, &rxfh);

	if (hfunc)
		*hfunc = rxfh.hfunc;

	return err;
}

static inline int wirelat_set_rxfh_op(struct net_device *netdev,
				      const u32 *indir, const u8 *key, u8 hfunc)
{
	struct ethtool_rxfh_param rxfh = { hfunc, (u32 *)indir, (u8 *)key };

	return wirelat_set_rxfh(netdev, &rxfh, NULL);
}
#endif

static inline bool wirelat_xsk_takes_frags(const struct xsk_buff_pool *pool)
{
#ifdef HAVE_XSK_FRAGS
	return pool->umem->flags & XDP_UMEM_SG_FLAG;
#else
	return false;
#endif
}

static inline bool wirelat_xsk_continues(const struct xdp_desc *desc)
{
#ifdef HAVE_XSK_FRAGS
	return desc->options & XDP_PKT_CONTD;
#else
	return false;
#endif
}

/* Whether the chunk is among the pool's free ones or a frame's fragments. */
static inline bool wirelat_xsk_is_listed(struct xdp_buff *xdp)
{
#ifdef HAVE_XSK_FRAGS
	struct xdp_buff_xsk *chunk = container_of(xdp, typeof(*chunk), xdp);

	return !list_empty(&chunk->list_node);
#else
	return false;
#endif
}

static inline void wirelat_xsk_add_frag(struct xdp_buff *frag)
{
#ifdef HAVE_XSK_FRAGS
	xsk_buff_add_frag(frag);
#endif
}

static inline struct xdp_buff *wirelat_xsk_pop_frag(struct xdp_buff *head)
{
#ifdef HAVE_XSK_FRAGS
	return xsk_buff_get_frag(head);
#else
	return NULL;
#endif
}

static inline void wirelat_xsk_sync_for_cpu(struct xdp_buff *xdp,
					    struct xsk_buff_pool *pool)
{
#ifdef HAVE_XSK_SYNC_POOL
	xsk_buff_dma_sync_for_cpu(xdp, pool);
#else
	xsk_buff_dma_sync_for_cpu(xdp);
#endif
}

/* Whether the program that has just returned XDP_REDIRECT chose a socket. */
static inline bool wirelat_redirects_to_xsk(void)
{
#ifdef HAVE_BPF_NET_CONTEXT
	return bpf_net_ctx_get_ri()->map_type == BPF_MAP_TYPE_XSKMAP;
#else
	return this_cpu_ptr(&bpf_redirect_info)->map_type ==
	       BPF_MAP_TYPE_XSKMAP;
#endif
}

#define WIRELAT_XSK_MAX_INVALID 256

/* Takes up to @max descriptors from the pool's sockets into @batch. */
static inline u32 wirelat_xsk_tx_fetch(struct xsk_buff_pool *pool,
				       struct xdp_desc *batch, u32 max)
{
	u32 count, tries = WIRELAT_XSK_MAX_INVALID;

	/* A batch ends at an invalid descriptor. If that was its first, only
	 * the overwritten entry tells it from an empty ring, and no completion
	 * will come to fetch the descriptors behind it.
	 */
	do {
		batch->addr = U64_MAX;
		batch->len = U32_MAX;
		count = xsk_tx_peek_release_desc_batch(pool, max);
	} while (!count && (batch->addr != U64_MAX || batch->len != U32_MAX) &&
		 --tries);

	return count;
}

/* Takes up to @max descriptors, and points @descs at them. It must come
 * pointing at room for @max, which not every kernel needs.
 */
static inline u32 wirelat_xsk_tx_peek(struct xsk_buff_pool *pool,
				      struct xdp_desc **descs, u32 max)
{
	struct xdp_desc *array = READ_ONCE(pool->tx_descs);
	u32 count;

	if (!array)
		return 0;

#ifdef HAVE_XSK_BOUNDED_BATCH
	*descs = array;
	count = wirelat_xsk_tx_fetch(pool, array, max);
#else
	/* The core would overrun its array, which is only as long as the first
	 * TX ring of the sockets that share the pool. Lend it ours: once set,
	 * the pointer is followed only by this call until the pool is freed.
	 */
	WRITE_ONCE(pool->tx_descs, *descs);
	count = wirelat_xsk_tx_fetch(pool, *descs, max);
	WRITE_ONCE(pool->tx_descs, array);
#endif

	return count;
}

#endif /* WIRELAT_COMPAT_H */
