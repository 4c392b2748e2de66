/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels. Kbuild sets HAVE_*. */

#ifndef WIRELAT_COMPAT_H
#define WIRELAT_COMPAT_H

#include <linux/filter.h>
#include <linux/netdevice.h>
#include <net/xdp_sock_drv.h>

#ifdef HAVE_PAGE_POOL_HELPERS_H
#include <net/page_pool/helpers.h>
#else
#include <net/page_pool.h>
#endif

static inline void wirelat_page_pool_set_owner(struct page_pool_params *params,
					       struct napi_struct *napi)
{
#ifdef HAVE_PAGE_POOL_NETDEV
	params->napi = napi;
	params->netdev = napi->dev;
#endif
}

static inline void wirelat_set_xdp_features(struct net_device *netdev)
{
#ifdef HAVE_XDP_FEATURES
	netdev->xdp_features = NETDEV_XDP_ACT_BASIC | NETDEV_XDP_ACT_REDIRECT |
			       NETDEV_XDP_ACT_NDO_XMIT |
			       NETDEV_XDP_ACT_XSK_ZEROCOPY;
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

/* Takes up to @max descriptors from the pool's sockets, and points @descs at
 * them. It must come pointing at room for @max, which not every kernel needs.
 */
#ifdef HAVE_XSK_BOUNDED_BATCH
#define WIRELAT_XSK_MAX_INVALID 256

static inline u32 wirelat_xsk_tx_peek(struct xsk_buff_pool *pool,
				      struct xdp_desc **descs, u32 max)
{
	struct xdp_desc *batch = READ_ONCE(pool->tx_descs);
	u32 count, tries = WIRELAT_XSK_MAX_INVALID;

	if (!batch)
		return 0;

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

	*descs = batch;

	return count;
}
#else
/* The batch call would overrun pool->tx_descs, which is only as long as the
 * first TX ring of the sockets that share the pool.
 */
static inline u32 wirelat_xsk_tx_peek(struct xsk_buff_pool *pool,
				      struct xdp_desc **descs, u32 max)
{
	u32 count = 0;

	while (count < max && xsk_tx_peek_desc(pool, &(*descs)[count]))
		count++;
	if (count)
		xsk_tx_release(pool);

	return count;
}
#endif

#endif /* WIRELAT_COMPAT_H */
