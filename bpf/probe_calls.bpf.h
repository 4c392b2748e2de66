/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows threads through their send, receive and wait calls.
 *
 * No tracepoint names the skb that a UDP receive returns: newer kernels free it
 * later, on another CPU. So a receive is known by the digest of what it put in
 * the program's buffer.
 */
#ifndef WIRELAT_BPF_PROBE_CALLS_H
#define WIRELAT_BPF_PROBE_CALLS_H

#include "probe_datagrams.bpf.h"

#define MAX_PID_NAMESPACE_DEPTH 8
#define MAX_PREFIX_PIECES	8
#define CALL_ARGUMENTS		4

struct thread {
	__u64 entered; /* the call in progress, or 0 */
	__u64 wait_began; /* the last wait, less any sleep in it */
	__u64 wait_ended;
	int fd;
	enum wl_call call;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} scope_cgroup SEC(".maps");

static __always_inline long call_number(const void *regs)
{
	const struct pt_regs___arm64 *arm64 = regs;
	const struct pt_regs___x86 *x86 = regs;

	return bpf_core_field_exists(x86->orig_ax) ? x86->orig_ax :
						     arm64->syscallno;
}

/* Valid on entry and on exit. */
static __always_inline void call_arguments(const void *regs, __u64 *arguments)
{
	const struct pt_regs___arm64 *arm64 = regs;
	const struct pt_regs___x86 *x86 = regs;

	if (bpf_core_field_exists(x86->orig_ax)) {
		arguments[0] = x86->di;
		arguments[1] = x86->si;
		arguments[2] = x86->dx;
		arguments[3] = x86->r10;
	} else {
		arguments[0] = arm64->orig_x0;
		arguments[1] = arm64->regs[1];
		arguments[2] = arm64->regs[2];
		arguments[3] = arm64->regs[3];
	}
}

static __always_inline enum wl_call call_of(__u64 number)
{
	return config.calls[at_most(number, WL_SYSCALL_LIMIT - 1)];
}

/* As the recorder numbers it; 0 if it is outside the recorder's namespace. */
static __always_inline __u32 current_pid(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
	__u32 depth = BPF_CORE_READ(pid, level);
	const struct upid *number;

	for (__u32 level = 0; level < MAX_PID_NAMESPACE_DEPTH; level++) {
		/* Merged into one bound, the two tests defeat older verifiers. */
		barrier_var(depth);
		if (level > depth)
			break;

		number = (const void *)pid +
			 bpf_core_field_offset(struct pid, numbers) +
			 level * bpf_core_type_size(struct upid);
		if (BPF_CORE_READ(number, ns, ns.inum) == config.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

/* A socket may be in another namespace than its thread, so that is no test. */
static __always_inline bool thread_in_scope(void)
{
	return (!config.scope.pid || current_pid() == config.scope.pid) &&
	       (!config.scope.by_cgroup ||
		bpf_current_task_under_cgroup(&scope_cgroup, 0) == 1);
}

static __always_inline struct thread *current_thread(__u64 flags)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
				    flags);
}

static __always_inline const struct file *socket_file(__u32 fd)
{
	const struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
	const struct file *file = NULL;

	if (fd >= table->max_fds)
		return NULL;

	bpf_probe_read_kernel(&file, sizeof(file),
			      BPF_CORE_READ(table, fd) + fd);
	if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
		return NULL;
	return file;
}

static __always_inline const struct sock *sock_of(const struct file *file)
{
	const struct socket *socket = BPF_CORE_READ(file, private_data);

	return BPF_CORE_READ(socket, sk);
}

static __always_inline __u16 sock_flags(const struct sock *sk)
{
	return BPF_CORE_READ_BITFIELD_PROBED(sk, sk_userlocks) &
			       SOCK_BINDPORT_LOCK ?
		       WL_FLAG_CHOSE_PORT :
		       0;
}

/* Gathers the start of a datagram from the program's buffers, and reports it. */
static __always_inline void report_receive(struct wl_event *event,
					   const struct user_iovec *iov,
					   __u64 iov_count, const void *flat,
					   __u32 length)
{
	/* The verifier cannot tell that offset plus size stays in the first. */
	struct wl_prefix prefix[2] = {};
	__u32 wanted = at_most(length, sizeof(prefix[0]));
	struct user_iovec piece = { flat, wanted };
	__u32 size, got = 0;

	for (__u32 i = 0; i < MAX_PREFIX_PIECES && got < wanted; i++) {
		if (!flat &&
		    (i >= iov_count ||
		     bpf_probe_read_user(&piece, sizeof(piece), iov + i)))
			break;

		size = piece.length < wanted - got ? piece.length :
						     wanted - got;
		if (bpf_probe_read_user((__u8 *)prefix +
						at_most(got, sizeof(prefix[0])),
					at_most(size, sizeof(prefix[0])),
					piece.base))
			break;
		got += size;
	}
	if (got < wanted) {
		skip(WL_SKIP_UNREADABLE);
		return;
	}

	event->message.length = length;
	event->message.digest = wl_digest(prefix);
	emit(event);
}

/* The datagrams that one receive call returned. */
struct batch {
	struct wl_event event;
	const void *buffers;
	__u64 iov_count;
	enum wl_call call;
	__u32 result;
	__u32 count;
	bool drained;
};

static long report_one_of(__u32 index, struct batch *batch)
{
	const struct user_multi_message *messages = batch->buffers;
	struct user_multi_message message = { .length = batch->result };
	const void *flat = NULL;

	if (batch->call == WL_CALL_RECVMMSG) {
		bpf_probe_read_user(&message, sizeof(message),
				    messages + index);
	} else if (batch->call == WL_CALL_RECVMSG) {
		bpf_probe_read_user(&message.header, sizeof(message.header),
				    messages);
	} else if (batch->call == WL_CALL_READV) {
		message.header.iov = batch->buffers;
		message.header.iov_count = batch->iov_count;
	} else {
		flat = batch->buffers;
	}

	if (batch->drained && index + 1 == batch->count)
		batch->event.flags |= WL_FLAG_DRAINED;
	report_receive(&batch->event, message.header.iov,
		       message.header.iov_count, flat, message.length);
	return 0;
}

static __always_inline bool takes_datagram(enum wl_call call,
					   const __u64 *arguments)
{
	__u64 flags = 0;

	if (call == WL_CALL_RECVMSG)
		flags = arguments[2];
	else if (call == WL_CALL_RECVFROM || call == WL_CALL_RECVMMSG)
		flags = arguments[3];
	return !(flags & (MSG_PEEK | MSG_ERRQUEUE));
}

static __always_inline void leave_receive(const void *regs, enum wl_call call,
					  __u32 result,
					  const struct thread *thread)
{
	struct batch batch = { .call = call, .result = result };
	struct wl_event *event = &batch.event;
	__u64 arguments[CALL_ARGUMENTS];
	const struct udp_sock *udp;
	const struct file *file;
	const struct sock *sk;
	__u16 remote_port;

	call_arguments(regs, arguments);
	file = socket_file(arguments[0]);
	if (!file || !takes_datagram(call, arguments))
		return;

	sk = sock_of(file);
	if (BPF_CORE_READ(sk, sk_protocol) != WL_PROTO_UDP ||
	    BPF_CORE_READ(sk, sk_type) != SOCK_DGRAM)
		return;

	/* An unconnected socket may be reading from the port in scope. */
	remote_port = __be16_to_cpu(BPF_CORE_READ(sk, __sk_common.skc_dport));
	event->message.local_port = BPF_CORE_READ(sk, __sk_common.skc_num);
	event->message.netns = BPF_CORE_READ(sk, __sk_common.skc_net.net,
					     ns.inum);
	if (!wl_has_netns(&config.scope, event->message.netns) ||
	    (remote_port &&
	     !wl_has_ports(&config.scope, event->message.local_port,
			   remote_port)))
		return;

	udp = (const void *)sk;
	batch.drained = !BPF_CORE_READ(sk, sk_receive_queue.qlen) &&
			!BPF_CORE_READ(udp, reader_queue.qlen);
	batch.buffers = (const void *)arguments[1];
	batch.iov_count = arguments[2];
	batch.count = call == WL_CALL_RECVMMSG ? result : 1;

	event->kind = WL_EVENT_RECEIVE;
	event->flags = sock_flags(sk);
	event->pid = current_pid();
	if (thread) {
		event->entered = thread->entered;
		event->since = thread->wait_began;
		event->until = thread->wait_ended;
	}
	event->time = bpf_ktime_get_ns();
	bpf_loop(batch.count, report_one_of, &batch, 0);
}

#endif
