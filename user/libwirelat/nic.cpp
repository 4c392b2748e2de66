// SPDX-License-Identifier: MIT
#include "user/libwirelat/nic.hpp"

#include "bpf/steering.h"
#include "user/system/error.hpp"
#include "user/system/process.hpp"

#include <linux/capability.h>

namespace wirelat {
namespace {

void require_privilege(const Interface& interface)
{
    // The verifier lets only a holder of CAP_PERFMON do some pointer arithmetic.
    const bool may_load =
        has_capability(CAP_SYS_ADMIN) || (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
    if (!may_load || !has_capability(CAP_NET_ADMIN) || !has_capability(CAP_NET_RAW))
        throw Error(EPERM,
                    "{}: no privilege for AF_XDP; run as root, or with CAP_NET_RAW, CAP_NET_ADMIN, "
                    "CAP_BPF, CAP_PERFMON and CAP_IPC_LOCK",
                    interface.label);
}

} // namespace

Nic find_usable_nic(const PortPlan& plan)
{
    Nic nic{.named = find_interface(plan.interface)};
    const std::string& label = nic.named.label;
    if (!nic.named.ethernet)
        throw Error(EOPNOTSUPP, "{}: not an Ethernet interface; name a NIC, a VLAN or a veth",
                    label);
    require_link(nic.named);

    if (plan.is_raw() && nic.named.vlan)
        throw Error(EOPNOTSUPP, "{}: whole frames carry their own tags; name the NIC beneath it",
                    label);

    nic.device = nic.named;
    while (nic.device.vlan) {
        nic.tags.insert(nic.tags.begin(), *nic.device.vlan);
        if (nic.device.lower_index == 0 || nic.tags.size() > WL_MAX_VLAN_TAGS)
            throw Error(EOPNOTSUPP,
                        "{}: a VLAN needs its NIC in the same namespace, at most {} tags below; "
                        "use a kernel socket here",
                        label, WL_MAX_VLAN_TAGS);
        nic.device = find_interface(nic.device.lower_index);
    }

    nic.addresses =
        plan.stand_in ? InterfaceAddresses{.own = {*plan.stand_in}} : list_addresses(nic.named);
    if (nic.addresses.own.empty() && !plan.is_raw())
        throw Error(EADDRNOTAVAIL, "{}: it has no IP address; add one with `ip address add`",
                    label);
    if (std::max(nic.addresses.own.size(), nic.addresses.broadcast.size()) > WL_MAX_ADDRESSES)
        throw Error(E2BIG, "{}: it has more than {} IP addresses; remove some", label,
                    WL_MAX_ADDRESSES);

    nic.details = query_nic(nic.device);
    if (nic.details.rx_queues > WL_MAX_QUEUES)
        throw Error(E2BIG, "{}: it has more than {} queues; use fewer with `ethtool -L`",
                    nic.device.label, WL_MAX_QUEUES);
    if (const uint32_t queues = std::min(nic.details.rx_queues, nic.details.tx_queues);
        plan.threads > queues)
        throw Error(EINVAL,
                    "{0}: {1} threads need a queue each, and it has {2}; use fewer, or add queues "
                    "with `ethtool -L {0}`",
                    nic.device.label, plan.threads, queues);

    require_privilege(nic.named);
    return nic;
}

} // namespace wirelat
