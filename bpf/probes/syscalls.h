/* SPDX-License-Identifier: GPL-2.0 */
/* Follows threads through their send, receive and wait calls. */
#ifndef WIRELAT_BPF_PROBES_SYSCALLS_H
#define WIRELAT_BPF_PROBES_SYSCALLS_H

#include "sockets.h"

/* A socket that takes less has a backlog, so the send is one of a burst anyway. */
#define SHORTEST_CUT_SEND 1024

static __always_inline void report_hello(const struct thread *thread)
{
	struct wl_event event = { .pid = thread->pid };

	event.message.key = __sync_fetch_and_add(&control.hellos, 1) + 1;
	emit_now(WL_EVENT_HELLO, &event);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(call_enter, const void *regs, long number)
{
	enum wl_call call = call_of(number);
	__u64 arguments[CALL_ARGUMENTS];
	struct thread *thread;

	if (call == WL_CALL_OTHER || call == WL_CALL_RING)
		return 0;

	thread = thread_in_scope();
	if (!thread)
		return 0;

	call_arguments(regs, arguments);
	if (call == WL_CALL_SOCKET) {
		if (config.follows_library && (int)arguments[0] == AF_XDP)
			report_hello(thread);
		return 0;
	}

	release_message(thread);
	thread->fd = arguments[0];
	thread->call = call;
	if (call != WL_CALL_WAIT)
		thread->entered = bpf_ktime_get_ns();
	return 0;
}

static __always_inline bool only_looks(enum wl_call call,
				       const __u64 *arguments)
{
	__u64 flags = 0;

	if (call == WL_CALL_RECVMSG)
		flags = arguments[2];
	else if (call == WL_CALL_RECVFROM || call == WL_CALL_RECVMMSG)
		flags = arguments[3];
	return flags & (MSG_PEEK | MSG_ERRQUEUE);
}

static long add_length(__u32 index, struct delivery *delivery)
{
	const struct user_multi_message *messages = delivery->buffers;
	__u32 length = 0;

	bpf_probe_read_user(&length, sizeof(length), &messages[index].length);
	delivery->event.message.length += length;
	return 0;
}

static long add_piece(__u32 index, struct delivery *delivery)
{
	const struct user_iovec *iov = delivery->buffers;
	__u64 length = 0;

	bpf_probe_read_user(&length, sizeof(length), &iov[index].length);
	delivery->length += length;
	return 0;
}

static __always_inline __u64 bytes_offered(struct delivery *delivery,
					   const __u64 *arguments)
{
	const struct user_message *header = delivery->buffers;

	if (delivery->call == WL_CALL_SEND)
		return arguments[2];
	if (delivery->call == WL_CALL_SENDFILE)
		return arguments[3];

	if (delivery->call == WL_CALL_SENDMSG) {
		bpf_probe_read_user(&delivery->buffers, sizeof(header->iov),
				    &header->iov);
		bpf_probe_read_user(&delivery->iov_count,
				    sizeof(header->iov_count),
				    &header->iov_count);
	}
	bpf_loop(delivery->iov_count, add_piece, delivery, 0);
	return delivery->length;
}

static __always_inline void report_call(const void *regs, enum wl_call call,
					__u32 result, struct thread *thread)
{
	struct delivery delivery = { .thread = thread, .call = call };
	struct wl_event *event = &delivery.event;
	struct wl_message *message = &event->message;
	__u64 arguments[CALL_ARGUMENTS];

	call_arguments(regs, arguments);
	delivery.sk = sock_of(file_of(arguments[0]));
	if (only_looks(call, arguments) || !read_sock(delivery.sk, message))
		return;

	delivery.buffers = (const void *)arguments[1];
	delivery.iov_count = arguments[2];
	event->entered = thread->entered;
	if (message->is_tcp &&
	    (call == WL_CALL_RECVMMSG || call == WL_CALL_SENDMMSG))
		bpf_loop(result, add_length, &delivery, 0);
	else
		message->length = result;
	if (message->is_tcp && is_send(call) && call != WL_CALL_SENDMMSG &&
	    result >= SHORTEST_CUT_SEND &&
	    result < bytes_offered(&delivery, arguments))
		event->flags = WL_FLAG_CUT_SHORT;
	report_result(&delivery, result, false);
}

SEC("tp_btf/sys_exit")
int BPF_PROG(call_exit, const void *regs, long result)
{
	enum wl_call call = call_of(call_number(regs));
	struct thread *thread;

	if (call == WL_CALL_OTHER || call == WL_CALL_SOCKET)
		return 0;

	/* A receive may have been waiting since before we attached. */
	thread = thread_in_scope();
	if (!thread)
		return 0;

	if (call >= WL_CALL_SEND && result >= 0 && !thread->sent_datagram)
		report_call(regs, call, result, thread);
	if (call == WL_CALL_WAIT && thread->woken_in_call)
		thread->wait_ended = bpf_ktime_get_ns();

	thread->entered = 0;
	thread->call = WL_CALL_OTHER;
	thread->woken_in_call = false;
	thread->sent_datagram = false;
	return 0;
}

#endif
