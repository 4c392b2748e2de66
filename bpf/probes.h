/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What latency-breakdown tells the probes, and what they count. */
#ifndef WIRELAT_BPF_PROBES_H
#define WIRELAT_BPF_PROBES_H

#include "sampling.h"
#include "timing.h"

#define WL_SYSCALL_LIMIT  512
#define WL_MAX_NAMESPACES 8
#define WL_MAX_DROP_KINDS 1024

/* What a system call means to us. The loader knows this machine's numbers. */
enum wl_call {
	WL_CALL_OTHER,
	WL_CALL_SOCKET,
	WL_CALL_WAIT,
	WL_CALL_RING, /* io_uring_enter */
	WL_CALL_SEND, /* from here on they send */
	WL_CALL_WRITEV,
	WL_CALL_SENDMSG,
	WL_CALL_SENDFILE,
	WL_CALL_SENDMMSG,
	WL_CALL_READ, /* from here on they receive */
	WL_CALL_READV,
	WL_CALL_RECVFROM,
	WL_CALL_RECVMSG,
	WL_CALL_RECVMMSG,
};

/* Zero matches everything. */
struct wl_scope {
	__u32 netns
		[WL_MAX_NAMESPACES]; /* with none, every device but a veth is a NIC */
	__u32 confines_sockets; /* and not only NICs, to those namespaces */
	__u32 ifindex;
	__u32 pid;
	__u16 port;
	__u16 by_cgroup;
};

static __always_inline int wl_has_netns(const volatile struct wl_scope *scope,
					__u32 netns)
{
	for (int i = 0; i < WL_MAX_NAMESPACES && scope->netns[i]; i++)
		if (scope->netns[i] == netns)
			return 1;
	return !scope->netns[0];
}

static __always_inline int wl_has_socket(const volatile struct wl_scope *scope,
					 __u32 netns)
{
	return !scope->confines_sockets || wl_has_netns(scope, netns);
}

static __always_inline int wl_has_device(const volatile struct wl_scope *scope,
					 __u32 netns, __u32 ifindex)
{
	return wl_has_netns(scope, netns) &&
	       (!scope->ifindex || ifindex == scope->ifindex);
}

static __always_inline int wl_has_ports(const volatile struct wl_scope *scope,
					__u16 one, __u16 other)
{
	return !scope->port || one == scope->port || other == scope->port;
}

/* Fixed at load time. */
struct wl_probe_config {
	struct wl_timing_config timing;
	struct wl_scope scope;
	__u32 records; /* report the steps of the sampled messages */
	__u32 follows_library; /* and those of libwirelat's ports */
	__u32 pid_namespace; /* the recorder's, in which pids are given */
	__u32 has_kfuncs; /* those in kfunc_test.bpf.c */
	__u8 calls[WL_SYSCALL_LIMIT];
};

/* Changed by the recorder as it goes. */
struct wl_probe_control {
	__u32 sample; /* one message in this many */
	__u32 tally_turn;

	/*
	 * libwirelat samples nothing, so its ports are traced whole. So is every
	 * port between a hello and the recorder's search for the new one.
	 */
	__u32 hellos;
	__u32 hellos_answered;
	__u32 has_library_ports;
	__u8 library_ports[WL_PORTS / 8];
};

/* What the probes cannot follow. */
enum wl_skip {
	WL_SKIP_FRAGMENTS_REORDERED,
	WL_SKIP_UNREADABLE,
	WL_SKIP_NO_SEND_CALL,
	WL_SKIP_OVERLAPPING_CALLS,
	WL_SKIP_DROPS_UNLISTED,
	WL_SKIP_UNTIMED,
	WL_SKIP_CROWDED_OUT,
	WL_SKIP_SLOW_UNREPORTED,
	WL_SKIP_REASONS,
};

/* Packets that the kernel dropped are counted under this. */
struct wl_drop_key {
	struct wl_address source;
	struct wl_address destination;
	__u16 port; /* the destination's */
	__u16 is_tcp;
	__u32 reason;
};

#endif
