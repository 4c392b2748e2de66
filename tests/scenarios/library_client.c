// SPDX-License-Identifier: MIT
// Drives libwirelat's calls against an echo server on port 7777: library-client IF ADDR
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wirelat.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

enum { BATCH = 100, PLENTY = 100000 };

static const int64_t patience_ns = 5000000000;

static void expect(int holds, const char* condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: expected %s (%s)\n", line, condition, wirelat_error());
    exit(1);
}

static void expect_echoes(struct wirelat_port* port, int count,
                          int (*is_right)(int, const struct wirelat_packet*))
{
    struct wirelat_packet packets[BATCH];
    for (int seen = 0; seen < count;) {
        const int received = wirelat_receive(port, packets, BATCH, patience_ns);
        EXPECT(received > 0 && seen + received <= count);
        for (int index = 0; index < received; index++)
            EXPECT(is_right(seen++, &packets[index]));
        wirelat_release(port, packets, received);
    }
}

static int is_numbered(int number, const struct wirelat_packet* packet)
{
    for (uint32_t at = 0; at < packet->length; at++)
        if (packet->data[at] != number)
            return 0;
    return packet->length == 14U * number && packet->path.remote_port == 7777;
}

static int is_greeting(int number, const struct wirelat_packet* packet)
{
    (void)number;
    return packet->length == 5 && memcmp(packet->data, "hello", 5) == 0;
}

// More frames than the port has, so that any leak runs it dry.
static void send_batches(struct wirelat_port* port, const struct wirelat_path* path)
{
    struct wirelat_packet packets[BATCH];
    for (int round = 0; round < 30; round++) {
        EXPECT(wirelat_alloc(port, path, packets, BATCH) == BATCH);
        for (int number = 0; number < BATCH; number++) {
            packets[number].length = 14 * number;
            memset(packets[number].data, number, packets[number].length);
        }
        EXPECT(wirelat_send(port, packets, BATCH) == BATCH);
        expect_echoes(port, BATCH, is_numbered);
    }
}

static void send_preloaded(struct wirelat_port* port, const struct wirelat_path* path)
{
    struct wirelat_packet copies[BATCH];
    EXPECT(wirelat_alloc(port, path, copies, 1) == 1);
    copies[0].length = 5;
    memcpy(copies[0].data, "hello", 5);
    EXPECT(wirelat_preload(port, copies) == 0);
    for (int index = 1; index < BATCH; index++)
        copies[index] = copies[0];

    EXPECT(wirelat_send_preloaded(port, copies, 1) == 1);
    expect_echoes(port, 1, is_greeting);

    // It may be released while copies of it are still on their way out.
    EXPECT(wirelat_send_preloaded(port, copies, BATCH) == BATCH);
    wirelat_release(port, copies, 1);
    expect_echoes(port, BATCH, is_greeting);
}

static int count_spare_frames(struct wirelat_port* port, const struct wirelat_path* path)
{
    static struct wirelat_packet packets[PLENTY];
    EXPECT(wirelat_receive(port, packets, 1, 100000000) == 0);
    const int count = wirelat_alloc(port, path, packets, PLENTY);
    wirelat_release(port, packets, count);
    return count;
}

int main(int argc, char** argv)
{
    EXPECT(argc == 3);
    EXPECT(wirelat_open(&(struct wirelat_options){.interface = "nonesuch"}) == NULL &&
           errno == ENODEV);

    struct wirelat_port* port = wirelat_open(&(struct wirelat_options){.interface = argv[1]});
    EXPECT(port != NULL);
    struct wirelat_path path;
    EXPECT(wirelat_resolve(port, "nonesuch", 7777, &path) == -EINVAL);
    EXPECT(wirelat_resolve(port, NULL, 7777, &path) == -EINVAL);
    EXPECT(wirelat_resolve(port, argv[2], 7777, &path) == 0);

    const int spare = count_spare_frames(port, &path);
    EXPECT(spare == 1024);
    send_batches(port, &path);
    send_preloaded(port, &path);
    EXPECT(count_spare_frames(port, &path) == spare);

    struct wirelat_info info;
    wirelat_get_info(port, &info);
    struct wirelat_packet too_long;
    EXPECT(wirelat_alloc(port, &path, &too_long, 1) == 1);
    too_long.length = info.max_payload_ipv4 + 1;
    EXPECT(wirelat_send(port, &too_long, 1) == -EMSGSIZE && strstr(wirelat_error(), "MTU") != NULL);

    struct wirelat_stats stats;
    wirelat_get_stats(port, &stats);
    EXPECT(stats.sent == 31 * BATCH + 1 && stats.received == stats.sent && stats.overflowed == 0);

    wirelat_close(port);
    puts(wirelat_mode_name(info.mode));
    return 0;
}
