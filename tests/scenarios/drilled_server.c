// SPDX-License-Identifier: MIT
// A UDP echo server with two functions to drill into.
//
//     drilled-server PORT
//
// parse() takes a millisecond for each 100 bytes of the request.
#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static char buffer[2000];

// NOLINTBEGIN(misc-use-internal-linkage): they are probed by name.
void parse(long size);
void answer(int fd, long size, const struct sockaddr_in* client);
// NOLINTEND(misc-use-internal-linkage)

void parse(long size)
{
    usleep(10 * size);
}

void answer(int fd, long size, const struct sockaddr_in* client)
{
    if (sendto(fd, buffer, size, 0, (const struct sockaddr*)client, sizeof *client) != size)
        err(1, "cannot answer");
}

int main(int argc, char** argv)
{
    if (argc != 2)
        errx(2, "usage: drilled-server PORT");
    const int fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(argv[1], NULL, 10))};
    socklen_t length = sizeof address;
    if (fd < 0 || bind(fd, (struct sockaddr*)&address, length) != 0)
        err(1, "cannot listen");
    warnx("listening");

    while (1) {
        const long size =
            recvfrom(fd, buffer, sizeof buffer, 0, (struct sockaddr*)&address, &length);
        if (size < 0)
            err(1, "cannot receive");
        parse(size);
        answer(fd, size, &address);
    }
}
