// SPDX-License-Identifier: MIT
// Preloaded, it gives every interface ethtool's flow rules and hash fields, which veth and QEMU's
// NICs lack. They live in the file that MOCK_NIC names, as a struct nic.
#include <errno.h>
#include <fcntl.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { most_rules = 8 };

struct nic {
    __u32 table_size;
    __u32 hash[2];
    __u32 padding;
    struct ethtool_rx_flow_spec rules[most_rules]; // a flow type of 0 is none
};

static int answer(struct nic* nic, struct ethtool_rxnfc* command)
{
    __u32* hash = &nic->hash[command->flow_type == UDP_V6_FLOW];
    struct ethtool_rx_flow_spec* rule = &nic->rules[command->fs.location % most_rules];

    switch (command->cmd) {
    case ETHTOOL_GRXFH:
        command->data = *hash;
        return 0;
    case ETHTOOL_SRXFH:
        *hash = command->data;
        return 0;
    case ETHTOOL_GRXCLSRULE:
        command->fs = *rule;
        return rule->flow_type != 0 ? 0 : ENOENT;
    case ETHTOOL_SRXCLSRLINS:
        *rule = command->fs;
        return 0;
    case ETHTOOL_SRXCLSRLDEL:
        *rule = (struct ethtool_rx_flow_spec){0};
        return 0;
    default:
        command->data = nic->table_size;
        command->rule_cnt = 0;
        for (__u32 location = 0; location < nic->table_size; location++) {
            if (nic->rules[location].flow_type != 0 && command->cmd == ETHTOOL_GRXCLSRLALL)
                command->rule_locs[command->rule_cnt] = location;
            command->rule_cnt += nic->rules[location].flow_type != 0;
        }
        return nic->table_size != 0 ? 0 : EOPNOTSUPP;
    }
}

static int is_mocked(__u32 command)
{
    return command == ETHTOOL_GRXFH || command == ETHTOOL_SRXFH ||
           (command >= ETHTOOL_GRXCLSRLCNT && command <= ETHTOOL_SRXCLSRLINS);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    struct ifreq* argument = va_arg(rest, struct ifreq*);
    va_end(rest);

    const char* path = getenv("MOCK_NIC");
    if (path == NULL || request != SIOCETHTOOL || !is_mocked(*(__u32*)argument->ifr_data))
        return (int)syscall(SYS_ioctl, fd, request, argument);

    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return -1;
    struct nic* nic = mmap(NULL, sizeof *nic, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    const int code = answer(nic, (struct ethtool_rxnfc*)argument->ifr_data);
    munmap(nic, sizeof *nic);
    close(file);
    errno = code;
    return code == 0 ? 0 : -1;
}
