// SPDX-License-Identifier: GPL-2.0
/* Attaching XDP programs and AF_XDP pools, and waking a pool's queue. */

#include <linux/bpf.h>
#include <linux/rtnetlink.h>

#include "wirelat.h"

/* Buffers are laid out for XDP with or without a program. */
static void wirelat_xdp_set_prog(struct wirelat *wl, struct bpf_prog *prog)
{
	prog = rcu_replace_pointer(wl->xdp_prog, prog, lockdep_rtnl_is_held());
	if (prog)
		bpf_prog_put(prog);
}

static void wirelat_xsk_swap_pool(struct wirelat_queue *q,
				  struct xsk_buff_pool *pool)
{
	bool running = q->wl->running;

	if (running)
		wirelat_stop(q->wl);
	q->rx.xsk_pool = pool;
	if (running)
		wirelat_start(q->wl);
}

static int wirelat_xsk_attach(struct wirelat_queue *q,
			      struct xsk_buff_pool *pool)
{
	u32 room = xsk_pool_get_rx_frame_size(pool);
	struct wirelat *wl = q->wl;
	int err;

	/* The MTU is no help here, because the NIC does not know it. */
	if (room < WIRELAT_RX_MAX_LEN) {
		netdev_err(wl->netdev, "UMEM frames hold %u bytes, need %d\n",
			   room, WIRELAT_RX_MAX_LEN);
		return -EINVAL;
	}

	err = xsk_pool_dma_map(pool, &wl->pdev->dev, 0);
	if (err)
		return err;

	err = wirelat_rx_register(q, &q->rx.xsk_rxq, MEM_TYPE_XSK_BUFF_POOL,
				  NULL);
	if (err)
		goto err_unmap;

	xsk_pool_set_rxq_info(pool, &q->rx.xsk_rxq);

	/* This stays set. The wakeup itself transmits, which is quicker than
	 * waiting for a poll that might be on its way.
	 */
	if (xsk_uses_need_wakeup(pool))
		xsk_set_tx_need_wakeup(pool);

	wirelat_xsk_swap_pool(q, pool);

	return 0;

err_unmap:
	xsk_pool_dma_unmap(pool, 0);
	return err;
}

static void wirelat_xsk_detach(struct wirelat_queue *q)
{
	struct xsk_buff_pool *pool = q->rx.xsk_pool;

	if (!pool)
		return;

	wirelat_xsk_swap_pool(q, NULL);
	xdp_rxq_info_unreg(&q->rx.xsk_rxq);
	xsk_pool_dma_unmap(pool, 0);
}

int wirelat_bpf(struct net_device *netdev, struct netdev_bpf *bpf)
{
	struct wirelat *wl = netdev_priv(netdev);
	struct wirelat_queue *q;

	switch (bpf->command) {
	case XDP_SETUP_PROG:
		wirelat_xdp_set_prog(wl, bpf->prog);
		return 0;
	case XDP_SETUP_XSK_POOL:
		if (bpf->xsk.queue_id >= WIRELAT_QUEUES)
			return -EINVAL;

		q = &wl->queues[bpf->xsk.queue_id];
		if (bpf->xsk.pool)
			return wirelat_xsk_attach(q, bpf->xsk.pool);

		wirelat_xsk_detach(q);
		return 0;
	default:
		return -EINVAL;
	}
}

/* Does the work on the caller's CPU, without a detour through an interrupt.
 * Racing with a stop is safe: TX checks under its lock, and a disabled NAPI
 * instance cannot be scheduled.
 */
int wirelat_xsk_wakeup(struct net_device *netdev, u32 queue, u32 flags)
{
	struct wirelat *wl = netdev_priv(netdev);
	struct wirelat_queue *q;
	int err = 0;

	if (unlikely(queue >= WIRELAT_QUEUES))
		return -EINVAL;

	q = &wl->queues[queue];
	local_bh_disable();
	if (flags & XDP_WAKEUP_TX)
		err = wirelat_tx_service(q, NAPI_POLL_WEIGHT);
	if (flags & XDP_WAKEUP_RX)
		napi_schedule(&q->rx.napi);
	local_bh_enable();

	return err;
}
