// SPDX-License-Identifier: MIT
// Prints results whole, except for what differs between any two runs: times and ephemeral ports.
#include "calls.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void say(const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
}

void clear_errno(void)
{
    errno = 0;
}

long result(const char* call, long value)
{
    const int code = errno;
    say(" %.*s=%ld", (int)strcspn(call, "("), call, value);
    if (code != 0)
        say(" %s", strerrorname_np(code));
    errno = code;
    return value;
}

long must(long value, const char* action)
{
    if (value < 0) {
        fprintf(stderr, "socket-calls: cannot %s: %s\n", action, strerror(errno));
        exit(1);
    }
    return value;
}

static void say_hex(const uint8_t* bytes, size_t size)
{
    while (size > 0 && bytes[size - 1] == UNTOUCHED)
        size--;
    for (size_t i = 0; i < size; i++)
        say("%02x", bytes[i]);
}

void say_data(const void* bytes, size_t size)
{
    uint32_t digest = 0;
    for (size_t i = 0; i < size; i++)
        digest = digest * 31 + ((const uint8_t*)bytes)[i];
    say(" data=");
    say_hex(bytes, size < 4 ? size : 4);
    say("/%08x", digest);
}

void say_name(const void* name, socklen_t size)
{
    uint8_t bytes[sizeof(struct sockaddr_in6) + 4];
    memcpy(bytes, name, sizeof bytes);
    if (size >= 4 && bytes[2] >= FIRST_EPHEMERAL_PORT >> 8)
        bytes[3] &= -EPHEMERAL_BLOCK;
    say(" name=%d:", (int)size);
    say_hex(bytes, sizeof bytes);
}

static bool is_recent(const struct cmsghdr* header)
{
    struct timespec stamp;
    struct timespec now;
    memcpy(&stamp, CMSG_DATA(header), sizeof stamp);
    clock_gettime(CLOCK_REALTIME, &now);
    if (header->cmsg_type == SCM_TIMESTAMP)
        stamp.tv_nsec *= 1000;
    const long age = (now.tv_sec - stamp.tv_sec) * 1000000000 + now.tv_nsec - stamp.tv_nsec;
    return stamp.tv_nsec < 1000000000 && age >= 0 && age < 30 * 1000000000L;
}

void say_control(const struct msghdr* message, size_t room)
{
    uint8_t* bytes = message->msg_control;
    say(" flags=%#x control=%zu/%zu", message->msg_flags, message->msg_controllen, room);
    if (!bytes || message->msg_controllen > room)
        return;
    size_t at = 0;
    while (at + sizeof(struct cmsghdr) <= message->msg_controllen) {
        struct cmsghdr* header = (struct cmsghdr*)(bytes + at);
        if (header->cmsg_len < sizeof *header || header->cmsg_len > room - at)
            break;
        const size_t size = header->cmsg_len - sizeof *header;
        const int level = header->cmsg_level;
        const int type = header->cmsg_type;
        say(" [%d.%d %zu ", level, type, size);
        if (level == SOL_SOCKET && (type == SCM_TIMESTAMP || type == SCM_TIMESTAMPNS)) {
            say("%s", size < sizeof(struct timespec) || is_recent(header) ? "time" : "WRONG TIME");
        } else {
            if (size >= 4 && ((level == SOL_IP && type == IP_ORIGDSTADDR) ||
                              (level == SOL_IPV6 && type == IPV6_ORIGDSTADDR)))
                CMSG_DATA(header)[3] &= -EPHEMERAL_BLOCK;
            say_hex(CMSG_DATA(header), size);
        }
        say("]");
        at += CMSG_ALIGN(header->cmsg_len);
    }
    if (at < room + 8)
        say_hex(bytes + at, room + 8 - at);
}
