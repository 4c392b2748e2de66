// SPDX-License-Identifier: GPL-2.0
/*
 * latency-breakdown's probes. They use tracepoints only, change no packet, and
 * pass on a digest of a payload, never the payload.
 *
 * Each reports one step of one message, and the recorder ties the steps together
 * by what the message holds: a datagram's digest, or TCP's sequence numbers. An
 * skb's address would not do. It is reused, replaced on the way, and AF_XDP has
 * none. Nor would IP addresses, which NAT changes between a socket and its NIC.
 *
 * Histograms and slow messages cannot wait for the recorder, nor afford an event
 * for each step. For them, probes/timed_*.h tie the same steps together here.
 */
#include "probes/drops.h"
#include "probes/interrupts.h"
#include "probes/io_uring.h"
#include "probes/receive.h"
#include "probes/scheduler.h"
#include "probes/syscalls.h"
#include "probes/transmit.h"

char LICENSE[] SEC("license") = "GPL";
