// SPDX-License-Identifier: MIT
// Settings as names and text, so that any of them can be saved and put back. A name is one of:
//
//     /PATH                                        a file of the host, in /proc or /sys
//     rx-usecs, tx-usecs, rx-frames, adaptive-rx   as in `ethtool -C`
//     rx-ring                                      as `ethtool -G rx`
//     feature:NAME                                 0 or 1, by the kernel's name for it
//     hash:udp4, hash:udp6                         the RXH_ bits that choose a queue
//     rule:LOCATION                                a PortRule, or "none"
//     PATH                                         a file in the interface's folder of sysfs
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

inline bool is_host_setting(const std::string& name)
{
    return name.starts_with('/');
}

/// What a message about a setting begins with: "eth0: ", or nothing for the host.
inline std::string prefix_for(const Interface& interface)
{
    return interface.index != 0 ? interface.label + ": " : "";
}

/// What a person would type to make the change.
std::string command_for_setting(const std::string& interface, const std::string& name,
                                const std::string& value);

/// Nothing if there is no such setting.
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
