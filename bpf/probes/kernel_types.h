/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's types, cut down to the fields that the probes read. libbpf finds
 * their offsets at load time, so building needs no BTF and no kernel headers.
 */
#ifndef WIRELAT_BPF_PROBES_KERNEL_TYPES_H
#define WIRELAT_BPF_PROBES_KERNEL_TYPES_H

#include <linux/if_xdp.h>
#include <linux/types.h>

/* Constants that are ABI, but whose headers belong to libc. */
#define AF_INET6     10
#define AF_XDP	     44
#define MSG_PEEK     0x0002
#define MSG_ERRQUEUE 0x2000
#define SOCK_STREAM  1
#define SOCK_DGRAM   2

/* Constants that are internal, but long stable. */
#define NET_RX_SOFTIRQ	   3
#define SOCK_BINDPORT_LOCK 8
#define SOCK_DONE_FLAG	   0x2
#define SKB_GSO_UDP_L4	   (1 << 17)
#define NETDEV_TX_BUSY	   0x10
#define PF_KTHREAD	   0x00200000
#define TASK_RUNNING	   0

/* As 64-bit programs pass them. */
struct user_iovec {
	const void *base;
	__u64 length;
};

struct user_message {
	void *name;
	int name_length;
	const struct user_iovec *iov;
	__u64 iov_count;
	void *control;
	__u64 control_length;
	int flags;
};

struct user_multi_message {
	struct user_message header;
	__u32 length;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), \
			     apply_to = record)

struct pt_regs___x86 {
	unsigned long di, si, dx, r10, orig_ax;
};

struct pt_regs___arm64 {
	__u64 regs[31];
	__u64 orig_x0;
	__s32 syscallno;
};

struct ns_common {
	unsigned int inum;
};

struct net {
	struct ns_common ns;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct inode {
	unsigned long i_ino;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct hrtimer {
	__s64 _softexpires;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota;
	struct hrtimer period_timer;
	__u64 throttled_time;
};

struct cfs_rq {
	__u64 throttled_clock_pelt_time;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct cfs_rq **cfs_rq;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct nsproxy {
	struct net *net_ns;
};

struct thread_info {
	__u32 cpu;
};

struct task_struct {
	struct thread_info thread_info;
	struct sched_entity se;
	struct task_group *sched_task_group;
	_Bool throttled;
	int pid;
	char comm[16];
	struct nsproxy *nsproxy;
	struct css_set *cgroups;
	unsigned int __state;
	unsigned int flags;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct files_struct *files;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct device {
	struct device *parent;
};

struct rtnl_link_ops {
	const char *kind;
};

struct net_device {
	char name[16];
	struct Qdisc *qdisc;
	const struct rtnl_link_ops *rtnl_link_ops;
	int ifindex;
	unsigned char lower_level;
	const struct net_device_ops *netdev_ops;
	struct bpf_prog *xdp_prog;
	possible_net_t nd_net;
	struct device dev;
};

struct napi_struct;

struct netdev_queue {
	struct net_device *dev;
};

struct Qdisc_ops {
	char id[16];
};

struct Qdisc {
	const struct Qdisc_ops *ops;
	struct netdev_queue *dev_queue;
};

struct sk_buff_head {
	__u32 qlen;
};

struct in6_addr {
	union {
		__be32 u6_addr32[4];
	} in6_u;
};

struct sock_common {
	__be32 skc_daddr;
	struct in6_addr skc_v6_daddr;
	unsigned int skc_hash;
	unsigned long skc_flags;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	possible_net_t skc_net;
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	__u8 sk_userlocks : 4;
	__u32 sk_max_ack_backlog;
	__u16 sk_type;
	__u16 sk_protocol;
};

struct udp_sock {
	struct sk_buff_head reader_queue;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct tcp_sock {
	__u32 rcv_nxt;
	__u32 copied_seq;
	__u32 write_seq;
	__u32 snd_nxt;
	struct rb_root out_of_order_queue;
};

struct tcp_skb_cb {
	__u32 seq;
	__u32 end_seq;
};

struct io_cqe {
	__s32 res;
};

struct io_kiocb {
	struct file *file;
	__u8 opcode;
	struct io_cqe cqe;
};

/* These two lie over the start of an io_kiocb. */
struct io_sr_msg {
	void *buf;
	unsigned int msg_flags;
};

struct io_rw {
	__u64 addr;
	__u32 len;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

struct sk_buff {
	struct net_device *dev;
	struct sock *sk;
	char cb[48];
	unsigned int len;
	unsigned int data_len;
	__u16 queue_mapping;
	int skb_iif;
	__be16 protocol;
	__u16 network_header;
	unsigned int end;
	unsigned char *head;
	unsigned char *data;
};

struct skb_shared_info {
	unsigned short gso_size;
	unsigned int gso_type;
};

struct xdp_ring {
	__u32 producer;
};

struct xdp_rxtx_ring {
	struct xdp_ring ptrs;
	struct xdp_desc desc[];
};

struct xsk_queue {
	__u32 ring_mask;
	__u32 cached_prod;
	struct xdp_rxtx_ring *ring;
};

struct xsk_buff_pool {
	void *addrs;
};

struct xdp_sock {
	struct xsk_queue *rx;
	struct net_device *dev;
	struct xsk_buff_pool *pool;
	__u16 queue_id;
};

#pragma clang attribute pop

#endif
