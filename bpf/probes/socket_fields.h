/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a call's socket, and reads from it what the probes need. */
#ifndef WIRELAT_BPF_PROBES_SOCKET_FIELDS_H
#define WIRELAT_BPF_PROBES_SOCKET_FIELDS_H

#include "output.h"

/* NULL if it is no socket. */
static __always_inline const struct sock *sock_of(const struct file *file)
{
	const void *socket = (const void *)PEEK(struct file, file,
						private_data);

	if (PEEK(struct socket, socket, file) != file)
		return NULL;
	return PEEK(struct socket, socket, sk);
}

static __always_inline const struct file *file_of(__u32 fd)
{
	const struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
	const struct file *file = NULL;

	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file),
				      table->fd + at_most(fd, 1 << 25));
	return file;
}

/* Sets what a socket knows of its flow. False unless it is TCP or UDP, and in scope. */
static __always_inline bool read_sock(const struct sock *sk,
				      struct wl_message *message)
{
	struct wl_flow *flow = &message->flow;
	const struct net *net;
	__u16 protocol;

	if (!sk)
		return false;

	protocol = PEEK(struct sock, sk, sk_protocol);
	message->is_tcp = protocol == WL_PROTO_TCP;
	if ((!message->is_tcp && protocol != WL_PROTO_UDP) ||
	    PEEK(struct sock, sk, sk_type) !=
		    (message->is_tcp ? SOCK_STREAM : SOCK_DGRAM))
		return false;

	net = PEEK(struct sock, sk, __sk_common.skc_net.net);
	flow->netns = PEEK(struct net, net, ns.inum);
	if (!wl_has_socket(&config.scope, flow->netns))
		return false;

	/* An unconnected socket may be talking to the port in scope. */
	flow->remote_port =
		__be16_to_cpu(PEEK(struct sock, sk, __sk_common.skc_dport));
	flow->local_port = PEEK(struct sock, sk, __sk_common.skc_num);
	return !flow->remote_port ||
	       wl_has_ports(&config.scope, flow->local_port, flow->remote_port);
}

/* An accepted socket inherits its listener's backlog, but not its lock on the port. */
static __always_inline __u16 role_flag(const struct sock *sk, bool is_tcp)
{
	bool serves = is_tcp ? PEEK(struct sock, sk, sk_max_ack_backlog) :
			       BPF_CORE_READ_BITFIELD_PROBED(sk, sk_userlocks) &
				       SOCK_BINDPORT_LOCK;

	return serves ? WL_FLAG_SERVES : 0;
}

/* The end of the peer's address is enough to tell a TCP socket's packets from others. */
static __always_inline void read_peer(const struct sock *sk,
				      struct wl_flow *flow)
{
	if (bpf_core_field_exists(struct sock_common, skc_v6_daddr) &&
	    PEEK(struct sock, sk, __sk_common.skc_family) == AF_INET6)
		flow->remote.word[3] =
			PEEK(struct sock, sk,
			     __sk_common.skc_v6_daddr.in6_u.u6_addr32[3]);
	else
		flow->remote.word[3] = PEEK(struct sock, sk,
					    __sk_common.skc_daddr);
}

/* A read that takes the FIN moves copied_seq past it, though it is no byte. */
static __always_inline __u32 read_position(const struct sock *sk)
{
	__u32 copied = PEEK(struct tcp_sock, sk, copied_seq);

	return copied -
	       (PEEK(struct sock, sk, __sk_common.skc_flags) & SOCK_DONE_FLAG &&
		copied == PEEK(struct tcp_sock, sk, rcv_nxt));
}

static __always_inline bool is_drained(const struct sock *sk)
{
	return !PEEK(struct sock, sk, sk_receive_queue.qlen) &&
	       !PEEK(struct udp_sock, sk, reader_queue.qlen);
}

#endif
