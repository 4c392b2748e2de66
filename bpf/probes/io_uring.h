/* SPDX-License-Identifier: GPL-2.0 */
/*
 * io_uring bypasses the system calls, so a request stands in for one: it is
 * entered when it is submitted, and returns when its completion is posted.
 * These are raw tracepoints because their arguments differ between kernels.
 */
#ifndef WIRELAT_BPF_PROBES_IO_URING_H
#define WIRELAT_BPF_PROBES_IO_URING_H

#include <linux/io_uring.h>

#include "sockets.h"

#define MAX_REQUESTS 16384

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_REQUESTS);
	__type(key, __u64);
	__type(value, __u64); /* when it was submitted */
} requests SEC(".maps");

static __always_inline enum wl_call call_like(const struct io_kiocb *req)
{
	switch (BPF_CORE_READ(req, opcode)) {
	case IORING_OP_SEND:
	case IORING_OP_SENDMSG:
	case IORING_OP_SEND_ZC:
	case IORING_OP_SENDMSG_ZC:
	case IORING_OP_WRITE:
	case IORING_OP_WRITEV:
	case IORING_OP_WRITE_FIXED:
		return WL_CALL_SEND;
	case IORING_OP_RECV:
		return WL_CALL_RECVFROM;
	case IORING_OP_RECVMSG:
		return WL_CALL_RECVMSG;
	case IORING_OP_READ:
	case IORING_OP_READ_FIXED:
		return WL_CALL_READ;
	case IORING_OP_READV:
		return WL_CALL_READV;
	default:
		return WL_CALL_OTHER;
	}
}

/* The loader picks the tracepoint, which was renamed in Linux 6.4. */
SEC("raw_tp")
int BPF_PROG(ring_submit, const struct io_kiocb *req)
{
	enum wl_call call = call_like(req);
	struct thread *thread;
	__u64 key = (__u64)req;

	if (call == WL_CALL_OTHER)
		return 0;

	thread = thread_in_scope();
	if (!thread)
		return 0;

	/* A datagram leaves while its request is issued, right after this. */
	thread->call = call == WL_CALL_SEND ? WL_CALL_SEND : WL_CALL_OTHER;
	thread->entered = bpf_ktime_get_ns();
	thread->fd = -1;
	bpf_map_update_elem(&requests, &key, &thread->entered, BPF_ANY);
	return 0;
}

SEC("raw_tp/io_uring_complete")
int BPF_PROG(ring_complete, const void *ring, const struct io_kiocb *req)
{
	struct delivery delivery = { .call = call_like(req) };
	const struct io_sr_msg *socket_request = (const void *)req;
	const struct io_rw *file_request = (const void *)req;
	struct wl_message *message = &delivery.event.message;
	__u64 key = (__u64)req;
	__u64 *submitted;
	int result;

	submitted = bpf_map_lookup_elem(&requests, &key);
	if (!submitted)
		return 0;

	delivery.event.entered = *submitted;
	bpf_map_delete_elem(&requests, &key);
	result = BPF_CORE_READ(req, cqe.res);
	delivery.sk = sock_of(BPF_CORE_READ(req, file));
	delivery.thread = current_thread();
	if (result <= 0 || delivery.call == WL_CALL_OTHER || !delivery.thread ||
	    !read_sock(delivery.sk, message))
		return 0;

	if (delivery.call == WL_CALL_RECVFROM ||
	    delivery.call == WL_CALL_RECVMSG) {
		if (BPF_CORE_READ(socket_request, msg_flags) &
		    (MSG_PEEK | MSG_ERRQUEUE))
			return 0;
		delivery.buffers = BPF_CORE_READ(socket_request, buf);
	} else {
		delivery.buffers = (const void *)BPF_CORE_READ(file_request,
							       addr);
		delivery.iov_count = BPF_CORE_READ(file_request, len);
	}

	message->length = result;
	report_result(&delivery, result, true);
	return 0;
}

#endif
