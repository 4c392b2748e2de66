/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints that tie each frame to its doorbell or its interrupt. BPF
 * programs depend on their names and arguments: see docs/driver.md.
 */

#undef TRACE_SYSTEM
#define TRACE_SYSTEM wirelat

#if !defined(WIRELAT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WIRELAT_TRACE_H

#include <linux/netdevice.h>
#include <linux/tracepoint.h>

/* clang-format off */

/* @data is there for BPF programs to read headers from, and is not recorded. */
DECLARE_EVENT_CLASS(wirelat_frame,
		    TP_PROTO(struct net_device *dev, u16 queue, u32 seq,
			     const void *data, u32 len),
		    TP_ARGS(dev, queue, seq, data, len),
		    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
				     __field(u32, netns)
				     __field(u32, seq)
				     __field(u32, len)
				     __field(u16, queue)),
		    TP_fast_assign(memcpy(__entry->name, dev->name, IFNAMSIZ);
				   __entry->netns = dev_net(dev)->ns.inum;
				   __entry->seq = seq;
				   __entry->len = len;
				   __entry->queue = queue;),
		    TP_printk("dev=%s netns=%u queue=%u seq=%u len=%u",
			      __entry->name, __entry->netns, __entry->queue,
			      __entry->seq, __entry->len));

DECLARE_EVENT_CLASS(wirelat_mark,
		    TP_PROTO(struct net_device *dev, u16 queue, u32 seq),
		    TP_ARGS(dev, queue, seq),
		    TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
				     __field(u32, netns)
				     __field(u32, seq)
				     __field(u16, queue)),
		    TP_fast_assign(memcpy(__entry->name, dev->name, IFNAMSIZ);
				   __entry->netns = dev_net(dev)->ns.inum;
				   __entry->seq = seq;
				   __entry->queue = queue;),
		    TP_printk("dev=%s netns=%u queue=%u seq=%u", __entry->name,
			      __entry->netns, __entry->queue, __entry->seq));

/* Frame @seq is put on the TX ring. */
DEFINE_EVENT(wirelat_frame, wirelat_tx_frame,
	     TP_PROTO(struct net_device *dev, u16 queue, u32 seq,
		      const void *data, u32 len),
	     TP_ARGS(dev, queue, seq, data, len));

/* The tail is about to be written, covering every frame below @seq. */
DEFINE_EVENT(wirelat_mark, wirelat_doorbell,
	     TP_PROTO(struct net_device *dev, u16 queue, u32 seq),
	     TP_ARGS(dev, queue, seq));

/* An interrupt starts a poll, with every frame below @seq in the ring. */
DEFINE_EVENT(wirelat_mark, wirelat_rx_irq,
	     TP_PROTO(struct net_device *dev, u16 queue, u32 seq),
	     TP_ARGS(dev, queue, seq));

/* Frame @seq is about to be shown to XDP or the stack. */
DEFINE_EVENT(wirelat_frame, wirelat_rx_frame,
	     TP_PROTO(struct net_device *dev, u16 queue, u32 seq,
		      const void *data, u32 len),
	     TP_ARGS(dev, queue, seq, data, len));

/* clang-format on */

#endif /* WIRELAT_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE wirelat_trace
#include <trace/define_trace.h>
