// SPDX-License-Identifier: MIT
// A NIC's settings as names and text, so that any of them can be saved and put back.
//
//     rx-usecs, tx-usecs, rx-frames, adaptive-rx    as in `ethtool -C`
//     napi_defer_hard_irqs, gro_flush_timeout, threaded    as in sysfs
//     feature:NAME    0 or 1, by the kernel's name for it
//     hash:udp4, hash:udp6    the RXH_ bits that choose a queue
//     rule:LOCATION    a PortRule, or "none"
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

/// Nothing if the NIC has no such setting.
std::optional<std::string> read_setting(const Interface& interface, const std::string& name);
void write_setting(const Interface& interface, const std::string& name, const std::string& value);

/// Sends to one queue the UDP datagrams for a port whose source port ends in certain bits.
struct PortRule {
    uint32_t flow_type;
    uint32_t port;
    uint32_t source_mask;
    uint32_t source_bits;
    uint32_t queue;

    [[nodiscard]] std::string text() const;
};

/// Places for rules that nobody uses, lowest priority first, and at most `count`.
std::vector<uint32_t> free_rule_locations(const Interface& interface, uint32_t count);

} // namespace wirelat
