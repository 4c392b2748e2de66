// SPDX-License-Identifier: GPL-2.0
/* Attaching XDP programs and AF_XDP pools, and waking a pool's queue. */

#include <linux/bpf.h>
#include <linux/rtnetlink.h>

#include "wirelat_rx.h"

/* The largest MTU whose frames fit one buffer, on each queue whose program or
 * socket takes no fragments.
 */
static u32 wirelat_xdp_max_mtu(const struct wirelat *wl,
			       const struct bpf_prog *prog)
{
	bool prog_takes_frags = !prog || prog->aux->xdp_has_frags;
	u32 room = WIRELAT_MAX_FRAME;

	for (int i = 0; i < wl->max_queues; i++) {
		const struct wirelat_rx *rx = &wl->queues[i].rx;

		if (!prog_takes_frags ||
		    (rx->xsk_pool && !wirelat_xsk_takes_frags(rx->xsk_pool)))
			room = min(room, wirelat_rx_room(rx));
	}

	return room - WIRELAT_FRAME_OVERHEAD;
}

/* ndo_change_mtu() has no extack, but the core's own check does. */
static void wirelat_xdp_limit_mtu(struct wirelat *wl)
{
	WRITE_ONCE(wl->netdev->max_mtu,
		   wirelat_xdp_max_mtu(wl, rtnl_dereference(wl->xdp_prog)));
}

/* Buffers are laid out for XDP with or without a program. */
static int wirelat_xdp_set_prog(struct wirelat *wl, struct bpf_prog *prog,
				struct netlink_ext_ack *extack)
{
	if (wl->netdev->mtu > wirelat_xdp_max_mtu(wl, prog)) {
		NL_SET_ERR_MSG_MOD(extack, "MTU needs an xdp.frags program");
		return -EOPNOTSUPP;
	}

	prog = rcu_replace_pointer(wl->xdp_prog, prog, lockdep_rtnl_is_held());
	if (prog)
		bpf_prog_put(prog);
	wirelat_xdp_limit_mtu(wl);

	return 0;
}

static void wirelat_xsk_swap_pool(struct wirelat_queue *q,
				  struct xsk_buff_pool *pool)
{
	wirelat_stop(q->wl);
	q->rx.xsk_pool = pool;
	wirelat_xdp_limit_mtu(q->wl);
	wirelat_start(q->wl);
}

/* bind() has no extack, so a refusal explains itself in the log. */
static int wirelat_xsk_check(struct wirelat *wl, struct xsk_buff_pool *pool)
{
	struct bpf_prog *prog = rtnl_dereference(wl->xdp_prog);
	u32 room = xsk_pool_get_rx_frame_size(pool);
	u32 needed = WL_RX_BUFFER_UNIT;

	if (!wirelat_xsk_takes_frags(pool) ||
	    (prog && !prog->aux->xdp_has_frags))
		needed = max(needed, wirelat_frame_len(wl));

	if (room >= needed)
		return 0;

	netdev_warn(wl->netdev,
		    "UMEM frames hold %u bytes, but %u are needed\n", room,
		    needed);
	return -EINVAL;
}

static int wirelat_xsk_attach(struct wirelat_queue *q,
			      struct xsk_buff_pool *pool)
{
	struct wirelat *wl = q->wl;
	int err;

	/* Only a mapped pool knows its frames' size. */
	err = xsk_pool_dma_map(pool, &wl->pdev->dev, 0);
	if (err)
		return err;

	err = wirelat_xsk_check(wl, pool);
	if (err)
		goto err_unmap;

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
		return wirelat_xdp_set_prog(wl, bpf->prog, bpf->extack);
	case XDP_SETUP_XSK_POOL:
		if (bpf->xsk.queue_id >= wl->queue_count)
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

	if (unlikely(queue >= WL_QUEUES))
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
