/* SPDX-License-Identifier: GPL-2.0 */
/* Which devices are this host's edge, where the kernel ends and the fabric begins. */
#ifndef WIRELAT_BPF_PROBES_NICS_H
#define WIRELAT_BPF_PROBES_NICS_H

#include "output.h"

#define MAX_DRIVER_QUEUES 256

/* A queue pair of our driver. */
struct driver_queue {
	__u64 irq;
	__u32 irq_seq; /* the frames before this one were there at the irq */
	bool has_posted;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_DRIVER_QUEUES);
	__type(key, __u64);
	__type(value, struct driver_queue);
} driver_queues SEC(".maps");

/* Marks the devices that have our driver's tracepoints. */
static __u64 driver_ops;

static __always_inline bool is_ours(const struct net_device *dev)
{
	return driver_ops &&
	       (__u64)PEEK(struct net_device, dev, netdev_ops) == driver_ops;
}

static __always_inline bool is_virtual(const struct net_device *dev)
{
	return !PEEK(struct net_device, dev, dev.parent);
}

static __always_inline bool is_veth(const struct net_device *dev)
{
	char kind[sizeof("veth")] = {};

	bpf_probe_read_kernel(kind, sizeof(kind),
			      BPF_CORE_READ(dev, rtnl_link_ops, kind));
	return kind[0] == 'v' && kind[1] == 'e' && kind[2] == 't' &&
	       kind[3] == 'h';
}

/* Its packets go straight to its driver. */
static __always_inline bool has_no_queue(const struct net_device *dev)
{
	const union wl_name noqueue = { "noqueue" };

	return *(const __u64 *)dev->qdisc->ops->id == noqueue.word[0];
}

/*
 * For a pointer that the verifier can follow. VLANs, bonds and bridges leave
 * the stamps to the NIC beneath them, and so do containers' veths.
 */
static __always_inline bool is_nic(const struct net_device *dev,
				   struct wl_flow *flow)
{
	flow->netns = dev->nd_net.net->ns.inum;
	return wl_has_device(&config.scope, flow->netns, dev->ifindex) &&
	       dev->lower_level <= 1 &&
	       (config.scope.netns[0] || !dev->rtnl_link_ops || !is_veth(dev));
}

/* For any other pointer, to a device that runs XDP. */
static __always_inline bool is_xdp_nic(const struct net_device *dev,
				       struct wl_flow *flow)
{
	const struct net *net = PEEK(struct net_device, dev, nd_net.net);

	flow->netns = PEEK(struct net, net, ns.inum);
	return wl_has_device(&config.scope, flow->netns,
			     PEEK(struct net_device, dev, ifindex));
}

/* A net_device is larger than any queue index, so the sum is unique. */
static __always_inline __u64 ring_of(const struct net_device *dev, __u16 queue)
{
	return (__u64)dev + queue;
}

/* Sets the event's namespace and ring. NULL if the device is out of scope. */
static __always_inline struct driver_queue *
driver_queue(const struct net_device *dev, __u16 index, struct wl_event *event)
{
	struct driver_queue fresh = {}, *queue;

	if (!is_xdp_nic(dev, &event->message.flow))
		return NULL;

	event->ring = ring_of(dev, index);
	queue = bpf_map_lookup_elem(&driver_queues, &event->ring);
	if (queue)
		return queue;

	driver_ops = (__u64)BPF_CORE_READ(dev, netdev_ops);
	bpf_map_update_elem(&driver_queues, &event->ring, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&driver_queues, &event->ring);
}

#endif
