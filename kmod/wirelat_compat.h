/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels. Kbuild sets HAVE_*. */

#ifndef WIRELAT_COMPAT_H
#define WIRELAT_COMPAT_H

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

#endif /* WIRELAT_COMPAT_H */
