// SPDX-License-Identifier: MIT
// Control messages for sending.
#include "calls.h"

#include <string.h>

void add_control(struct control* control, int level, int type, const void* data, size_t size)
{
    struct cmsghdr* header = (struct cmsghdr*)(control->bytes + control->size);
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
    memcpy(control->bytes + control->size + sizeof *header, data, size);
    control->size += CMSG_SPACE(size);
}

void add_source(struct control* control, struct place source, int interface)
{
    if (is_ipv6(source)) {
        const struct in6_pktinfo info = {.ipi6_addr = source.address, .ipi6_ifindex = interface};
        add_control(control, SOL_IPV6, IPV6_PKTINFO, &info, sizeof info);
    } else {
        const struct in_pktinfo info = {.ipi_ifindex = interface,
                                        .ipi_spec_dst = {source.address.s6_addr32[3]}};
        add_control(control, SOL_IP, IP_PKTINFO, &info, sizeof info);
    }
}

void add_hops(struct control* control, bool ipv6, int hops)
{
    add_control(control, ipv6 ? SOL_IPV6 : SOL_IP, ipv6 ? IPV6_HOPLIMIT : IP_TTL, &hops,
                sizeof hops);
}

void add_class(struct control* control, bool ipv6, int class)
{
    add_control(control, ipv6 ? SOL_IPV6 : SOL_IP, ipv6 ? IPV6_TCLASS : IP_TOS, &class,
                sizeof class);
}
