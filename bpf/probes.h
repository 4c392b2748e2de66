/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What latency-breakdown tells the probes, and what they count. */
#ifndef WIRELAT_BPF_PROBES_H
#define WIRELAT_BPF_PROBES_H

#include "event.h"

#define WL_SYSCALL_LIMIT 512

/* What a system call means to us. The loader knows this machine's numbers. */
enum wl_call {
	WL_CALL_OTHER,
	WL_CALL_SOCKET,
	WL_CALL_WAIT,
	WL_CALL_SEND,
	WL_CALL_READ,
	WL_CALL_READV,
	WL_CALL_RECVFROM,
	WL_CALL_RECVMSG,
	WL_CALL_RECVMMSG,
};

/* Zero matches everything. */
struct wl_scope {
	__u32 netns;
	__u32 ifindex;
	__u32 pid;
	__u16 port;
	__u16 by_cgroup;
};

static __always_inline int wl_has_netns(const volatile struct wl_scope *scope,
					__u32 netns)
{
	return !scope->netns || netns == scope->netns;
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

struct wl_probe_config {
	struct wl_scope scope;
	__u32 pid_namespace; /* the recorder's, in which pids are given */
	__u8 calls[WL_SYSCALL_LIMIT];
};

/* Datagrams in scope that the probes cannot follow. */
enum wl_skip {
	WL_SKIP_FRAGMENTED,
	WL_SKIP_COALESCED,
	WL_SKIP_UNREADABLE,
	WL_SKIP_NO_SEND_CALL,
	WL_SKIP_REASONS,
};

#endif
