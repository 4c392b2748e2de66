// SPDX-License-Identifier: MIT
// Echoes UDP port 7777 of an interface, in place: wirelat-echo eth0
#include <stdio.h>
#include <wirelat.h>

enum { BATCH = 32 };

int main(int argc, char** argv)
{
    const struct wirelat_options options = {.interface = argc > 1 ? argv[1] : NULL,
                                            .udp_port = 7777};
    struct wirelat_port* port = wirelat_open(&options);
    if (!port) {
        fprintf(stderr, "%s\n", wirelat_error());
        return 1;
    }

    struct wirelat_info info;
    wirelat_get_info(port, &info);
    fprintf(stderr, "echoing port %u in %s mode\n", info.udp_port, wirelat_mode_name(info.mode));

    struct wirelat_packet packets[BATCH];
    int received = 0;
    while ((received = wirelat_receive(port, packets, BATCH, WIRELAT_FOREVER)) >= 0) {
        // A received packet's path already leads back to its sender.
        const int sent = wirelat_send(port, packets, received);
        const int taken = sent > 0 ? sent : 0;
        wirelat_release(port, packets + taken, received - taken);
    }

    fprintf(stderr, "%s\n", wirelat_error());
    wirelat_close(port);
    return 1;
}
