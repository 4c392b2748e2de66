// SPDX-License-Identifier: MIT
// What the parts of socket-calls share.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ONE_OF(...) (((int[]){__VA_ARGS__})[below(COUNT(((int[]){__VA_ARGS__})))])

/// Makes a call, and prints its result and errno, which a success must leave alone.
#define CALL(call) (clear_errno(), result(#call, (long)(call)))

enum {
    PEER_PORT = 5000,     ///< with the next, open at the peer, and shared here by SO_REUSEADDR
    REFUSING_PORT = 5002, ///< the peer sends from it, and refuses what comes to it
    BALANCED_PORT = 5003, ///< shared here by SO_REUSEPORT
    FIRST_OWN_PORT = 6000,
    FIRST_EPHEMERAL_PORT = 0x5000,
    EPHEMERAL_BLOCK = 16,
    MOST_SOCKETS = 6,
    LONGEST = 66000,
    UNTOUCHED = 0xaa, ///< fills each buffer first, so that a write past the result shows
};

// dice.c

void seed_dice(uint64_t seed);
unsigned below(size_t limit);
bool chance(unsigned percent);
void fill_randomly(void* bytes, size_t size);
size_t random_size(bool ipv6);
/// Cuts a buffer into up to four parts, some of them empty.
int scatter(void* bytes, size_t size, struct iovec parts[4]);

// transcript.c

void say(const char* format, ...) __attribute__((format(printf, 1, 2)));
void clear_errno(void);
long result(const char* call, long value);
/// For what the run cannot do without.
long must(long value, const char* action);
void say_data(const void* bytes, size_t size);
void say_name(const void* name, socklen_t size);
void say_control(const struct msghdr* message, size_t room);

// places.c

enum where { ANY, HERE, THERE, GROUP, LOOPBACK, BROADCAST, UNROUTED };

/// IPv4 addresses are mapped.
struct place {
    struct in6_addr address;
    uint16_t port;
};

struct name {
    union {
        struct sockaddr any;
        struct sockaddr_in in;
        struct sockaddr_in6 in6;
        struct sockaddr_storage room;
    };
    socklen_t size;
};

/// Most often the first address of its kind.
struct place place_at(enum where where, bool ipv6, unsigned port);
struct place nth_place(enum where where, bool ipv6, unsigned index);
bool is_at(enum where where, struct place place);
bool is_ipv6(struct place place);
struct name name_of(struct place place, int family);
struct place local_place(int fd);
struct place remote_place(int fd);
int kernel_option(int fd, int level, int option);
bool is_nonblocking(int fd);
bool times_out(int fd);
/// Makes the port that the kernel picks next the same in every run, but for its last four bits.
void steer_ephemeral_port(int fd);
void reset_ephemeral_ports(void);

// control.c

struct control {
    _Alignas(struct cmsghdr) char bytes[256];
    size_t size;
};

void add_control(struct control* control, int level, int type, const void* data, size_t size);
void add_source(struct control* control, struct place source, int interface);
void add_hops(struct control* control, bool ipv6, int hops);
void add_class(struct control* control, bool ipv6, int class);

// sockets.c

/// What is known of a socket beyond what the kernel tells. Its duplicates share it.
struct facts {
    unsigned waiting; ///< at least this many datagrams wait, so a blocking call will return
    bool is_in_use;
    bool choosy; ///< It may refuse a datagram that is addressed to it.
};

struct held {
    int fd;
    int family;
    struct facts* facts;
};

extern struct held sockets[MOST_SOCKETS];
extern unsigned socket_count;
extern int ifindex;

struct held* any_socket(void);
bool speaks_ipv6(const struct held* held);
void forget_sockets(void);
void open_socket(void);
void bind_socket(void);
void connect_socket(void);
void disconnect_socket(void);
void duplicate_socket(void);
void close_socket(void);
void ask_names(void);

// options.c

void set_common_option(const struct held* held);
void change_option(void);
void change_blocking(void);
void change_membership(void);
void set_rare_option(void);
void leave_fast_path(void);

// peer.c

void open_peer(const char* netns);
/// Waits until the kernel has delivered all that was sent.
void settle(void);
void show_what_the_peer_got(void);
/// Drains the sockets first if these bytes could overflow one, which depends on their path.
void make_room(size_t size);
void forget_frames(void);
void arrive(void);
void arrive_astray(void);
void arrive_in_group(void);
/// Leaves a few datagrams of one flow waiting, and nothing else on any socket.
void prime(const struct held* held);
void wake_sleeper(void);

// sending.c

struct place random_destination(const struct held* held);
void send_some(void);
void send_astray(void);
void send_badly(void);

// receiving.c

long receive_message(int fd, int flags);
void drain(int fd);
void drain_all(void);
void receive_some(void);
void receive_badly(void);
void read_with_offset(void);
void ask_queue(void);

// waiting.c

void open_waiters(void);
void stir_pipe(void);
void poll_some(void);
void select_some(void);
void change_epoll(void);
void wait_on_epoll(void);
void use_rare_epoll(void);
void sleep_until_readable(const struct held* held);

// processes.c

void fork_child(void);
void spawn_reader(void);
void pass_socket(void);
/// Primes a socket, and returns its number as text for a program that will inherit it.
char* bequeath_socket(void);

// main.c

extern bool is_child;
void take_steps(unsigned count);
