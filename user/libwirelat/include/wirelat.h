/* SPDX-License-Identifier: MIT */
/*
 * libwirelat: UDP over AF_XDP, in place and in batches.
 *
 * A port is one UDP port on one interface, and one thread uses it at a time.
 * A packet from wirelat_alloc() or wirelat_receive() is yours until you pass it
 * to wirelat_send() or wirelat_release(), once.
 *
 * A call that fails returns NULL or a negative errno value, and leaves the cause
 * and the remedy in wirelat_error().
 */
#ifndef WIRELAT_H
#define WIRELAT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct wirelat_port;

enum wirelat_mode {
    WIRELAT_MODE_AUTO, /* zero-copy where the NIC has it */
    WIRELAT_MODE_ZERO_COPY,
    WIRELAT_MODE_COPY,
};

/* How wirelat_receive() waits. */
enum wirelat_wait {
    WIRELAT_WAIT_AUTO,      /* spin for 200 ms after a packet, then sleep */
    WIRELAT_WAIT_SPIN,      /* on the ring, without system calls */
    WIRELAT_WAIT_BUSY_POLL, /* spin, running the driver's poll in this thread */
    WIRELAT_WAIT_SLEEP,
};

/* Zero is the default of every field but the interface. */
struct wirelat_options {
    const char* interface; /* an Ethernet interface, or a VLAN on one */
    uint16_t udp_port;     /* 0 takes any free port */
    enum wirelat_mode mode;
    enum wirelat_wait wait;
};

/* What is really in force, as read back from the kernel. */
struct wirelat_info {
    enum wirelat_mode mode;    /* never WIRELAT_MODE_AUTO */
    uint32_t queues;           /* receive queues listened on: all of the NIC's */
    uint32_t max_payload_ipv4; /* bytes */
    uint32_t max_payload_ipv6;
    uint16_t udp_port;
    uint8_t native_xdp;   /* 0: the driver has no XDP, and generic XDP is in use */
    uint8_t own_program;  /* 0: the XDP program was there already, and will stay */
    uint8_t busy_polling; /* known once a packet has arrived */
};

struct wirelat_stats {
    uint64_t sent;
    uint64_t received;
    uint64_t corrupt;    /* dropped: bad checksum, or shorter than its headers say */
    uint64_t bad_source; /* dropped: from a group, a broadcast or our own address */
    uint64_t overflowed; /* dropped by the kernel, because the program fell behind */
};

/* The way to a peer. Addresses are IPv6, or IPv4 as ::ffff:a.b.c.d. */
struct wirelat_path {
    uint8_t local_address[16];
    uint8_t remote_address[16];
    uint8_t next_hop_mac[6];
    uint16_t remote_port; /* in host order */
};

struct wirelat_packet {
    uint8_t* data;            /* the UDP payload, in place; do not move this pointer */
    uint32_t length;          /* may be set to anything up to the port's largest payload */
    struct wirelat_path path; /* of a received packet: back to its sender */
};

#define WIRELAT_FOREVER (-1)

/* Needs root, or CAP_NET_RAW, CAP_NET_ADMIN, CAP_BPF, CAP_PERFMON and CAP_IPC_LOCK. */
struct wirelat_port* wirelat_open(const struct wirelat_options* options);

/* Gives queued packets 100 ms to leave. Every packet of the port is invalid afterwards. */
void wirelat_close(struct wirelat_port* port);

/* Why this thread's last failed call failed. */
const char* wirelat_error(void);

void wirelat_get_info(const struct wirelat_port* port, struct wirelat_info* info);
void wirelat_get_stats(const struct wirelat_port* port, struct wirelat_stats* stats);

/* "zero-copy", "copy" or "auto". */
const char* wirelat_mode_name(enum wirelat_mode mode);

/* Finds the route and neighbour for a numeric address. May block for 3 s. Returns 0. */
int wirelat_resolve(struct wirelat_port* port, const char* address, uint16_t udp_port,
                    struct wirelat_path* path);

/* Gives up to `count` empty packets on `path`, and returns how many. */
int wirelat_alloc(struct wirelat_port* port, const struct wirelat_path* path,
                  struct wirelat_packet* packets, unsigned count);

/*
 * Waits for the first packet, then returns how many it has, up to `count`. Returns 0
 * after `timeout_ns`, or when a signal ends its sleep. A timeout of 0 looks once.
 */
int wirelat_receive(struct wirelat_port* port, struct wirelat_packet* packets, unsigned count,
                    int64_t timeout_ns);

/*
 * Sends each packet along its path, and returns how many it took: fewer than `count`
 * when the ring is full. The rest are still yours, as all are after an error.
 */
int wirelat_send(struct wirelat_port* port, const struct wirelat_packet* packets, unsigned count);

void wirelat_release(struct wirelat_port* port, const struct wirelat_packet* packets,
                     unsigned count);

/*
 * Builds a packet's headers and checksums ahead of time. Leave the packet unchanged from
 * then on, and release it when you have no more use for it. Returns 0.
 */
int wirelat_preload(struct wirelat_port* port, const struct wirelat_packet* packet);

/* As wirelat_send(), but it builds nothing, and the packets stay yours to send again. */
int wirelat_send_preloaded(struct wirelat_port* port, const struct wirelat_packet* packets,
                           unsigned count);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
