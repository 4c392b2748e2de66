// SPDX-License-Identifier: GPL-2.0
/*
 * latency-breakdown's probes. They use tracepoints only, change no packet, and
 * pass on a digest of each payload, never the payload.
 *
 * Each reports one step of one datagram, and the recorder ties the steps
 * together by what the datagram holds. An skb's address would not do: it is
 * reused, replaced on the way, and AF_XDP has none.
 */
#include "probe_calls.bpf.h"

#define MAX_DRIVER_QUEUES 256

/* What this CPU is doing for the network. */
struct cpu {
	__u64 irq_entered; /* the hard handler in progress, or 0 */
	__u64 irq_pending; /* the first that asked for the coming softirq */
	__u64 irq; /* the one that asked for the softirq in progress */
	__u64 poll_began; /* until the softirq's first frame */
	__u64 posted_skb;
	bool has_arrivals;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu);
} cpus SEC(".maps");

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

/* Marks the devices whose own tracepoints replace the generic ones. */
__u64 driver_ops;

static __always_inline struct cpu *this_cpu(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&cpus, &only);
}

static __always_inline bool is_virtual(const struct net_device *dev)
{
	return !BPF_CORE_READ(dev, dev.parent);
}

/* Sets the event's namespace. VLANs, bonds and bridges leave it to their NIC. */
static __always_inline bool takes_generic_stamps(const struct net_device *dev,
						 struct wl_event *event)
{
	event->message.netns = BPF_CORE_READ(dev, nd_net.net, ns.inum);
	return wl_has_device(&config.scope, event->message.netns,
			     BPF_CORE_READ(dev, ifindex)) &&
	       BPF_CORE_READ(dev, lower_level) <= 1 &&
	       (__u64)BPF_CORE_READ(dev, netdev_ops) != driver_ops;
}

/* System calls */

SEC("tp_btf/sys_enter")
int BPF_PROG(call_enter, const void *regs, long number)
{
	enum wl_call call = call_of(number);
	__u64 arguments[CALL_ARGUMENTS];
	struct thread *thread;

	if (call == WL_CALL_OTHER || !thread_in_scope())
		return 0;

	call_arguments(regs, arguments);
	if (call == WL_CALL_SOCKET) {
		struct wl_event event = { .kind = WL_EVENT_HELLO };

		if ((int)arguments[0] == AF_XDP) {
			event.pid = current_pid();
			emit(&event);
		}
		return 0;
	}

	thread = current_thread(BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread)
		return 0;

	thread->entered = bpf_ktime_get_ns();
	thread->fd = arguments[0];
	thread->call = call;
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(call_exit, const void *regs, long result)
{
	enum wl_call call = call_of(call_number(regs));
	struct thread *thread;

	if (call == WL_CALL_OTHER || call == WL_CALL_SOCKET ||
	    !thread_in_scope())
		return 0;

	/* A receive may have been waiting since before we attached. */
	thread = current_thread(0);
	if (call >= WL_CALL_READ && result >= 0)
		leave_receive(regs, call, result, thread);
	if (!thread)
		return 0;

	if (call == WL_CALL_WAIT && thread->entered) {
		thread->wait_began = thread->entered;
		thread->wait_ended = bpf_ktime_get_ns();
	}
	thread->entered = 0;
	thread->call = WL_CALL_OTHER;
	return 0;
}

/* A thread that sleeps on while a message waits was not waiting for it. */
SEC("tp_btf/sched_waking")
int BPF_PROG(thread_waking, struct task_struct *task)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	if (thread && thread->call == WL_CALL_WAIT)
		thread->entered = bpf_ktime_get_ns();
	return 0;
}

/* Sending */

SEC("tp_btf/net_dev_queue")
int BPF_PROG(device_queue, const struct sk_buff *skb)
{
	struct wl_event event = { .kind = WL_EVENT_SEND };
	const struct net_device *dev = skb->dev;
	const struct sock *sk = BPF_CORE_READ(skb, sk);
	struct packet packet = {};
	struct thread *thread;

	event.message.netns = dev->nd_net.net->ns.inum;
	if (!wl_has_device(&config.scope, event.message.netns, dev->ifindex) ||
	    dev->lower_level > 1 || !sk ||
	    BPF_CORE_READ(sk, sk_protocol) != WL_PROTO_UDP ||
	    !thread_in_scope())
		return 0;

	locate_in_skb(skb, OUTGOING, &packet);
	if (!read_message(&packet, OUTGOING, true, &event.message))
		return 0;

	/* One that waited for ARP, say, leaves on whatever thread is running. */
	thread = current_thread(0);
	if (!thread || thread->call != WL_CALL_SEND ||
	    sock_of(socket_file(thread->fd)) != sk) {
		skip(WL_SKIP_NO_SEND_CALL);
		return 0;
	}

	event.time = thread->entered;
	event.flags = sock_flags(sk);
	event.pid = current_pid();
	emit(&event);
	return 0;
}

/* With no doorbell tracepoint, the driver's call is what encloses it. */
SEC("tp_btf/net_dev_start_xmit")
int BPF_PROG(xmit_enter, const struct sk_buff *skb,
	     const struct net_device *dev)
{
	struct wl_event event = { .kind = WL_EVENT_POSTED };
	struct cpu *cpu = this_cpu();
	struct packet packet = {};

	if (!cpu || !takes_generic_stamps(dev, &event))
		return 0;

	locate_in_skb(skb, OUTGOING, &packet);
	if (!read_message(&packet, OUTGOING, false, &event.message))
		return 0;

	cpu->posted_skb = (__u64)skb;
	event.ring = cpu->posted_skb;
	event.time = bpf_ktime_get_ns();
	emit(&event);
	return 0;
}

SEC("tp_btf/net_dev_xmit")
int BPF_PROG(xmit_exit, const void *freed_skb, int result)
{
	struct wl_event event = { .kind = WL_EVENT_DOORBELL };
	struct cpu *cpu = this_cpu();

	if (!cpu || cpu->posted_skb != (__u64)freed_skb)
		return 0;

	event.time = bpf_ktime_get_ns();
	event.ring = cpu->posted_skb;
	event.quality = WL_BOUNDED;
	event.flags = result == NETDEV_TX_BUSY ? WL_FLAG_REFUSED : 0;
	cpu->posted_skb = 0;
	emit(&event);
	return 0;
}

/*
 * AF_XDP's copy mode passes neither tracepoint above. But a virtual NIC rings
 * its peer by raising the softirq, inside the sender's call.
 */
static __always_inline void report_kick(void)
{
	struct wl_event event = { .kind = WL_EVENT_KICK };
	struct thread *thread = current_thread(0);
	const struct xdp_sock *socket;
	const struct net_device *dev;
	const struct file *file;
	const struct sock *sk;

	if (!thread || thread->call != WL_CALL_SEND)
		return;

	file = socket_file(thread->fd);
	sk = sock_of(file);
	if (BPF_CORE_READ(sk, __sk_common.skc_family) != AF_XDP ||
	    !wl_has_netns(&config.scope,
			  BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum)))
		return;

	socket = (const void *)sk;
	dev = BPF_CORE_READ(socket, dev);
	if (!is_virtual(dev))
		return;

	event.socket = BPF_CORE_READ(file, f_inode, i_ino);
	event.time = bpf_ktime_get_ns();
	emit(&event);
}

/* Interrupts and polls */

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(irq_enter)
{
	struct cpu *cpu = this_cpu();

	if (cpu)
		cpu->irq_entered = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/irq_handler_exit")
int BPF_PROG(irq_exit)
{
	struct cpu *cpu = this_cpu();

	if (cpu)
		cpu->irq_entered = 0;
	return 0;
}

SEC("tp_btf/softirq_raise")
int BPF_PROG(softirq_raised, unsigned int softirq)
{
	struct cpu *cpu;

	if (softirq != NET_RX_SOFTIRQ)
		return 0;

	cpu = this_cpu();
	if (!cpu)
		return 0;

	if (!cpu->irq_entered)
		report_kick();
	else if (!cpu->irq_pending)
		cpu->irq_pending = cpu->irq_entered;
	return 0;
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(softirq_enter, unsigned int softirq)
{
	struct cpu *cpu;

	if (softirq != NET_RX_SOFTIRQ)
		return 0;

	cpu = this_cpu();
	if (!cpu)
		return 0;

	cpu->irq = cpu->irq_pending;
	cpu->irq_pending = 0;
	cpu->poll_began = bpf_ktime_get_ns();
	return 0;
}

SEC("tp_btf/softirq_exit")
int BPF_PROG(softirq_leave, unsigned int softirq)
{
	struct cpu *cpu;

	if (softirq != NET_RX_SOFTIRQ)
		return 0;

	cpu = this_cpu();
	if (!cpu)
		return 0;

	cpu->irq = 0;
	cpu->poll_began = 0;
	return 0;
}

SEC("tp_btf/napi_poll")
int BPF_PROG(poll_end, const void *napi, int work, int budget)
{
	struct wl_event event = { .kind = WL_EVENT_POLL_END };
	struct cpu *cpu = this_cpu();

	if (!cpu)
		return 0;

	/* A full poll is repeated with no new interrupt. */
	if (work >= budget)
		cpu->irq = 0;
	cpu->poll_began = 0;

	if (cpu->has_arrivals) {
		cpu->has_arrivals = false;
		event.time = bpf_ktime_get_ns();
		emit(&event);
	}
	return 0;
}

/* Receiving */

/* @event->since may be 0: then nothing is known before this moment. */
static __always_inline void report_arrival(struct cpu *cpu,
					   const struct packet *packet,
					   struct wl_event *event)
{
	if (!read_message(packet, INCOMING, true, &event->message))
		return;

	event->kind = WL_EVENT_ARRIVAL;
	event->time = bpf_ktime_get_ns();
	cpu->has_arrivals = true;
	emit(event);
}

/* Every frame uses up the poll's start: a later one may have come in since. */
static __always_inline bool begin_generic_arrival(struct cpu *cpu,
						  const struct net_device *dev,
						  struct wl_event *event)
{
	event->since = cpu->poll_began;
	event->quality = WL_ABSENT;
	cpu->poll_began = 0;
	if (!takes_generic_stamps(dev, event))
		return false;

	if (cpu->irq && !is_virtual(dev)) {
		event->since = cpu->irq;
		event->quality = WL_BOUNDED;
	}
	return true;
}

SEC("tp_btf/netif_receive_skb")
int BPF_PROG(stack_receive, const struct sk_buff *skb)
{
	struct cpu *cpu = this_cpu();
	struct wl_event event = {};
	struct packet packet = {};

	/* With skb_iif set, it is passing a second device of this host. */
	if (!cpu || skb->skb_iif ||
	    !begin_generic_arrival(cpu, skb->dev, &event))
		return 0;

	locate_in_skb(skb, INCOMING, &packet);
	report_arrival(cpu, &packet, &event);
	return 0;
}

/*
 * This fires before the flush that shows the frame to its reader. It is raw
 * because older verifiers refuse to read a void pointer argument.
 */
SEC("raw_tp/xdp_redirect")
int BPF_PROG(xdp_receive, const struct net_device *dev, const void *program,
	     const void *target, int error, enum bpf_map_type map_type)
{
	struct cpu *cpu = this_cpu();
	struct wl_event event = {};
	struct packet packet = {};

	/* Generic XDP runs after netif_receive_skb, which has seen the frame. */
	if (!cpu || map_type != BPF_MAP_TYPE_XSKMAP ||
	    BPF_CORE_READ(dev, xdp_prog) ||
	    !begin_generic_arrival(cpu, dev, &event))
		return 0;

	locate_in_umem(target, &packet);
	report_arrival(cpu, &packet, &event);
	return 0;
}

/* Our driver. A module may have no BTF, so these are raw tracepoints. */

/* Sets the event's namespace and ring. NULL if the device is out of scope. */
static __always_inline struct driver_queue *
driver_queue(const struct net_device *dev, __u16 index, struct wl_event *event)
{
	struct driver_queue fresh = {}, *queue;

	event->message.netns = BPF_CORE_READ(dev, nd_net.net, ns.inum);
	if (!wl_has_device(&config.scope, event->message.netns,
			   BPF_CORE_READ(dev, ifindex)))
		return NULL;

	/* A net_device is larger than any queue index, so the sum is unique. */
	event->ring = (__u64)dev + index;
	queue = bpf_map_lookup_elem(&driver_queues, &event->ring);
	if (queue)
		return queue;

	driver_ops = (__u64)BPF_CORE_READ(dev, netdev_ops);
	bpf_map_update_elem(&driver_queues, &event->ring, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&driver_queues, &event->ring);
}

SEC("raw_tp/wirelat_tx_frame")
int BPF_PROG(driver_tx_frame, const struct net_device *dev, __u16 index,
	     __u32 seq, const __u8 *data, __u32 length)
{
	struct wl_event event = { .kind = WL_EVENT_POSTED };
	struct driver_queue *queue = driver_queue(dev, index, &event);
	struct packet packet = { .start = data, .length = length };

	if (!queue || !read_message(&packet, OUTGOING, false, &event.message))
		return 0;

	queue->has_posted = true;
	event.time = bpf_ktime_get_ns();
	emit(&event);
	return 0;
}

SEC("raw_tp/wirelat_doorbell")
int BPF_PROG(driver_doorbell, const struct net_device *dev, __u16 index)
{
	struct wl_event event = { .kind = WL_EVENT_DOORBELL };
	struct driver_queue *queue = driver_queue(dev, index, &event);

	if (!queue || !queue->has_posted)
		return 0;

	queue->has_posted = false;
	event.quality = WL_EXACT;
	event.time = bpf_ktime_get_ns();
	emit(&event);
	return 0;
}

SEC("raw_tp/wirelat_rx_irq")
int BPF_PROG(driver_rx_irq, const struct net_device *dev, __u16 index,
	     __u32 seq)
{
	__u64 now = bpf_ktime_get_ns();
	struct wl_event unused = {};
	struct driver_queue *queue = driver_queue(dev, index, &unused);

	if (queue) {
		queue->irq = now;
		queue->irq_seq = seq;
	}
	return 0;
}

SEC("raw_tp/wirelat_rx_frame")
int BPF_PROG(driver_rx_frame, const struct net_device *dev, __u16 index,
	     __u32 seq, const __u8 *data, __u32 length)
{
	struct wl_event event = { .quality = WL_ABSENT };
	struct driver_queue *queue = driver_queue(dev, index, &event);
	struct packet packet = { .start = data, .length = length };
	struct cpu *cpu = this_cpu();

	if (!queue || !cpu)
		return 0;

	/* Forget a spent interrupt, or seq would wrap round to it again. */
	if ((__s32)(seq - queue->irq_seq) >= 0)
		queue->irq = 0;
	if (queue->irq) {
		event.since = queue->irq;
		event.quality = WL_EXACT;
	}
	report_arrival(cpu, &packet, &event);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
