/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reports what a finished call did to a socket, whichever interface made it.
 *
 * No tracepoint names the skb that a UDP receive returns: newer kernels free it
 * later, on another CPU. So a receive is known by the digest of what it put in
 * the program's buffer.
 */
#ifndef WIRELAT_BPF_PROBES_SOCKETS_H
#define WIRELAT_BPF_PROBES_SOCKETS_H

#include "calls.h"
#include "socket_fields.h"
#include "timed_receives.h"
#include "timed_sends.h"

#define MAX_PREFIX_PIECES 4
#define SOCKET_BITS	  16

/* What a TCP connection's last calls did. */
struct stream {
	__u32 hash;
	__u32 position[DIRECTIONS]; /* 0 until there has been a call */
	bool sent_last;
	bool owes_rest; /* of the first send since a read, which was cut short */
};

static struct stream streams[1 << SOCKET_BITS];

/* By port: the size of the datagrams in the last GRO batch, which one read returns whole. */
static __u16 gro_sizes[WL_PORTS];

static __always_inline void
report_receive(struct wl_event *event, struct thread *thread, bool is_sampled)
{
	event->kind = WL_EVENT_RECEIVE;
	event->pid = thread->pid;
	event->since = thread->runnable;
	event->running = thread->running;
	event->until = thread->wait_ended;
	event->time = bpf_ktime_get_ns();
	if (is_sampled)
		emit(event);
	time_receive(event, thread);
}

/*
 * The event has the time the call was entered, and how many bytes it moved. Which
 * bytes is told by where the socket stands now. That is wrong if another call
 * has run since, as it may have with io_uring, which posts completions in batches.
 */
static __always_inline void report_stream(const struct sock *sk,
					  enum direction way, bool may_overlap,
					  struct wl_event *event,
					  struct thread *thread)
{
	__u32 end = way == OUTGOING ? PEEK(struct tcp_sock, sk, write_seq) :
				      read_position(sk);
	__u32 hash = PEEK(struct sock, sk, __sk_common.skc_hash);
	struct stream *stream = &streams[slot_of(hash, SOCKET_BITS)];
	struct wl_message *message = &event->message;
	struct stream before = {};
	bool is_sampled;

	if (stream->hash == hash)
		before = *stream;
	else
		*stream = (struct stream){ .hash = hash };
	stream->position[way] = end;
	stream->sent_last = way == OUTGOING;
	stream->owes_rest = event->flags & WL_FLAG_CUT_SHORT &&
			    (!before.sent_last || before.owes_rest);

	message->key = end - message->length;
	is_sampled = traces_bytes(message, way);
	if (!is_sampled && !config.timing.times_all)
		return;
	if (may_overlap && before.position[way] &&
	    before.position[way] != message->key) {
		skip(WL_SKIP_OVERLAPPING_CALLS);
		return;
	}

	event->flags |= role_flag(sk, true);
	read_peer(sk, &message->flow);
	if (way == INCOMING) {
		report_receive(event, thread, is_sampled);
	} else if (event->entered) {
		event->kind = WL_EVENT_SEND;
		if (!before.owes_rest)
			event->flags |= before.sent_last ? WL_FLAG_BURST :
							   WL_FLAG_FOLLOWS;
		event->pid = thread->pid;
		event->time = event->entered;
		event->since = woken_in_send(thread);
		event->until = bpf_ktime_get_ns();
		message->after = read_position(sk);
		if (is_sampled)
			emit(event);
		if (PEEK(struct tcp_sock, sk, snd_nxt) != end)
			wl_time_unsent(event, thread);
	}
}

/* What one receive call put in the program's memory. */
struct delivery {
	struct wl_event event;
	struct thread *thread;
	const struct sock *sk;
	const void *buffers;
	__u64 iov_count;
	__u32 length;
	__u32 count;
	__u16 gro_size;
	enum wl_call call;
};

/* Not inlined, so that its buffer and the timing do not add up on the stack. */
static __noinline bool gather_digest(const struct user_iovec *iov,
				     __u64 iov_count, const void *flat,
				     __u32 length, __u32 *digest)
{
	/* The verifier cannot tell that offset plus size stays in the first. */
	struct wl_prefix prefix[2] = {};
	__u32 wanted_size = at_most(length, sizeof(prefix[0]));
	struct user_iovec piece = { flat, wanted_size };
	__u32 size, got = 0;

	for (__u32 i = 0; i < MAX_PREFIX_PIECES && got < wanted_size; i++) {
		if (!flat &&
		    (i >= iov_count ||
		     bpf_probe_read_user(&piece, sizeof(piece), iov + i)))
			break;

		size = piece.length < wanted_size - got ? piece.length :
							  wanted_size - got;
		if (bpf_probe_read_user((__u8 *)prefix +
						at_most(got, sizeof(prefix[0])),
					at_most(size, sizeof(prefix[0])),
					piece.base))
			break;
		got += size;
	}
	*digest = wl_digest(prefix);
	return got == wanted_size;
}

static long report_datagram(__u32 index, struct delivery *delivery)
{
	const struct user_multi_message *messages = delivery->buffers;
	struct user_multi_message message = { .length = delivery->length };
	struct wl_event *event = &delivery->event;
	const void *flat = NULL;
	bool is_sampled;

	if (delivery->call == WL_CALL_RECVMMSG) {
		bpf_probe_read_user(&message, sizeof(message),
				    messages + index);
	} else if (delivery->call == WL_CALL_RECVMSG) {
		bpf_probe_read_user(&message.header, sizeof(message.header),
				    messages);
	} else if (delivery->call == WL_CALL_READV) {
		message.header.iov = delivery->buffers;
		message.header.iov_count = delivery->iov_count;
	} else {
		flat = delivery->buffers;
	}

	/* A GRO batch is taken to lie in one buffer. */
	if (delivery->gro_size) {
		if (!flat)
			bpf_probe_read_user(&flat, sizeof(flat),
					    message.header.iov);
		flat += index * delivery->gro_size;
		message.length -= index * delivery->gro_size;
		if (message.length > delivery->gro_size)
			message.length = delivery->gro_size;
	}

	if (!gather_digest(message.header.iov, message.header.iov_count, flat,
			   message.length, &event->message.key)) {
		skip(WL_SKIP_UNREADABLE);
		return 0;
	}
	is_sampled = was_selected(event->message.key, INCOMING);
	if (!is_sampled && !config.timing.times_all)
		return 0;

	event->flags = role_flag(delivery->sk, false);
	if (index + 1 == delivery->count && is_drained(delivery->sk))
		event->flags |= WL_FLAG_DRAINED;
	event->message.length = message.length;
	report_receive(event, delivery->thread, is_sampled);
	return 0;
}

/* @result is the call's: bytes, or for recvmmsg, datagrams. */
static __always_inline void report_udp_receive(struct delivery *delivery,
					       __u32 result)
{
	__u16 gro_size = gro_sizes[delivery->event.message.flow.local_port];

	delivery->length = result;
	delivery->count = delivery->call == WL_CALL_RECVMMSG ? result : 1;
	if (gro_size && result > gro_size &&
	    delivery->call != WL_CALL_RECVMMSG) {
		delivery->gro_size = gro_size;
		delivery->count = (result + gro_size - 1) / gro_size;
	}
	bpf_loop(delivery->count, report_datagram, delivery, 0);
}

/* The event has the time the call was entered, and for TCP the bytes it moved. */
static __always_inline void report_result(struct delivery *delivery,
					  __u32 result, bool may_overlap)
{
	struct wl_event *event = &delivery->event;

	if (!event->message.is_tcp) {
		if (!is_send(delivery->call))
			report_udp_receive(delivery, result);
	} else if (event->message.length && is_send(delivery->call)) {
		report_stream(delivery->sk, OUTGOING, may_overlap, event,
			      delivery->thread);
	} else if (event->message.length) {
		report_stream(delivery->sk, INCOMING, may_overlap, event,
			      delivery->thread);
	}
}

#endif
