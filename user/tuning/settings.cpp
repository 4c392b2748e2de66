// SPDX-License-Identifier: MIT
#include "user/tuning/settings.hpp"

#include "user/system/device.hpp"
#include "user/system/ethtool.hpp"
#include "user/system/text.hpp"

#include <linux/ethtool.h>

#include <algorithm>
#include <sstream>

namespace wirelat {
namespace {

using Value = std::optional<std::string>;

/// Settings that are reached in the same way. `write` leaves errno set if it fails.
struct Family {
    Value (*read)(const Interface&, const std::string& key);
    bool (*write)(const Interface&, const std::string& key, const std::string& value);
};

const auto& coalescing_fields()
{
    static const std::map<std::string, uint32_t ethtool_coalesce::*> fields{
        {"rx-usecs", &ethtool_coalesce::rx_coalesce_usecs},
        {"tx-usecs", &ethtool_coalesce::tx_coalesce_usecs},
        {"rx-frames", &ethtool_coalesce::rx_max_coalesced_frames},
        {"adaptive-rx", &ethtool_coalesce::use_adaptive_rx_coalesce}};
    return fields;
}

constexpr Family coalescing{
    [](const Interface& interface, const std::string& key) -> Value {
        ethtool_coalesce all{.cmd = ETHTOOL_GCOALESCE};
        if (!ask_ethtool(interface, &all))
            return std::nullopt;
        return std::to_string(all.*coalescing_fields().at(key));
    },
    [](const Interface& interface, const std::string& key, const std::string& value) {
        ethtool_coalesce all{.cmd = ETHTOOL_GCOALESCE};
        if (!ask_ethtool(interface, &all))
            return false;
        all.cmd = ETHTOOL_SCOALESCE;
        all.*coalescing_fields().at(key) = std::stoul(value);
        return ask_ethtool(interface, &all);
    }};

constexpr Family ring{[](const Interface& interface, const std::string&) -> Value {
                          ethtool_ringparam rings{.cmd = ETHTOOL_GRINGPARAM};
                          return ask_ethtool(interface, &rings)
                                     ? Value(std::to_string(rings.rx_pending))
                                     : std::nullopt;
                      },
                      [](const Interface& interface, const std::string&, const std::string& value) {
                          ethtool_ringparam rings{.cmd = ETHTOOL_GRINGPARAM};
                          if (!ask_ethtool(interface, &rings))
                              return false;
                          rings.cmd = ETHTOOL_SRINGPARAM;
                          rings.rx_pending = std::stoul(value);
                          return ask_ethtool(interface, &rings);
                      }};

Descriptor folder_of(const Interface& interface, const std::string& path)
{
    return is_host_setting(path) ? Descriptor() : open_sysfs_folder(interface);
}

constexpr Family files{
    [](const Interface& interface, const std::string& key) {
        return read_value(key, folder_of(interface, key).get());
    },
    [](const Interface& interface, const std::string& key, const std::string& value) {
        return write_value(key, value, folder_of(interface, key).get());
    }};

constexpr Family features{
    [](const Interface& interface, const std::string& key) -> Value {
        const auto on = query_feature(interface, key);
        return on ? Value(*on ? "1" : "0") : std::nullopt;
    },
    [](const Interface& interface, const std::string& key, const std::string& value) {
        set_feature(interface, key, value == "1");
        return true;
    }};

ethtool_rxnfc hash_command(uint32_t command, const std::string& key)
{
    return {.cmd = command,
            .flow_type = key == "udp4" ? uint32_t{UDP_V4_FLOW} : uint32_t{UDP_V6_FLOW}};
}

constexpr Family hashes{
    [](const Interface& interface, const std::string& key) -> Value {
        ethtool_rxnfc hash = hash_command(ETHTOOL_GRXFH, key);
        return ask_ethtool(interface, &hash) ? Value(std::to_string(hash.data)) : std::nullopt;
    },
    [](const Interface& interface, const std::string& key, const std::string& value) {
        ethtool_rxnfc hash = hash_command(ETHTOOL_SRXFH, key);
        hash.data = std::stoull(value);
        return ask_ethtool(interface, &hash);
    }};

/// The source and destination ports, which the two families keep in different places.
std::pair<__be16&, __be16&> ports_in(ethtool_flow_union& fields, uint32_t flow_type)
{
    if (flow_type == UDP_V4_FLOW)
        return {fields.udp_ip4_spec.psrc, fields.udp_ip4_spec.pdst};
    return {fields.udp_ip6_spec.psrc, fields.udp_ip6_spec.pdst};
}

ethtool_rxnfc rule_command(uint32_t command, const std::string& location)
{
    return {.cmd = command, .fs = {.location = static_cast<uint32_t>(std::stoul(location))}};
}

constexpr Family rules{
    [](const Interface& interface, const std::string& key) -> Value {
        ethtool_rxnfc command = rule_command(ETHTOOL_GRXCLSRULE, key);
        if (!ask_ethtool(interface, &command))
            return errno == ENOENT || errno == EINVAL ? Value("none") : std::nullopt;
        const uint32_t type = command.fs.flow_type & ~uint32_t{FLOW_EXT};
        const auto [source, destination] = ports_in(command.fs.h_u, type);
        return PortRule{.flow_type = type,
                        .port = ntohs(destination),
                        .source_mask = ntohs(ports_in(command.fs.m_u, type).first),
                        .source_bits = ntohs(source),
                        .queue = static_cast<uint32_t>(command.fs.ring_cookie)}
            .text();
    },
    [](const Interface& interface, const std::string& key, const std::string& value) {
        ethtool_rxnfc command = rule_command(ETHTOOL_SRXCLSRLDEL, key);
        PortRule rule{};
        if (std::istringstream(value) >> rule.flow_type >> rule.port >> rule.source_mask >>
            rule.source_bits >> rule.queue) {
            command.cmd = ETHTOOL_SRXCLSRLINS;
            command.fs.flow_type = rule.flow_type;
            command.fs.ring_cookie = rule.queue;
            ports_in(command.fs.h_u, rule.flow_type) =
                std::pair(htons(rule.source_bits), htons(rule.port));
            ports_in(command.fs.m_u, rule.flow_type) =
                std::pair(htons(rule.source_mask), __be16{UINT16_MAX});
        }
        return ask_ethtool(interface, &command);
    }};

std::pair<Family, std::string> find_family(const std::string& name)
{
    const size_t colon = name.find(':');
    const std::string key = colon == std::string::npos ? name : name.substr(colon + 1);
    if (name.starts_with("feature:"))
        return {features, key};
    if (name.starts_with("hash:"))
        return {hashes, key};
    if (name.starts_with("rule:"))
        return {rules, key};
    if (name == "rx-ring")
        return {ring, name};
    return {coalescing_fields().contains(name) ? coalescing : files, name};
}

} // namespace

std::optional<std::string> read_setting(const Interface& interface, const std::string& name)
{
    const auto [family, key] = find_family(name);
    return family.read(interface, key);
}

void write_setting(const Interface& interface, const std::string& name, const std::string& value)
{
    const auto [family, key] = find_family(name);
    if (family.write(interface, key, value))
        return;
    const int code = errno;
    throw Error(code, "{}cannot set {} to {}: {}; {}", prefix_for(interface), name, value,
                error_text(code),
                code == EPERM || code == EACCES ? "run as root" : "see `dmesg`, or leave it alone");
}

std::string command_for_setting(const std::string& interface, const std::string& name,
                                const std::string& value)
{
    const std::string nic = shell_word(interface);
    const std::string on = value == "0" ? "off" : "on";
    if (name.starts_with("feature:"))
        return fmt::format("ethtool -K {} {} {}", nic, name.substr(name.find(':') + 1), on);
    if (name == "rx-ring")
        return fmt::format("ethtool -G {} rx {}", nic, value);
    if (coalescing_fields().contains(name))
        return fmt::format("ethtool -C {} {} {}", nic, name, name == "adaptive-rx" ? on : value);
    return fmt::format(
        "echo {} > {}", shell_word(value),
        shell_word(is_host_setting(name) ? name : "/sys/class/net/" + interface + '/' + name));
}

std::string PortRule::text() const
{
    return fmt::format("{} {} {} {} {}", flow_type, port, source_mask, source_bits, queue);
}

std::vector<uint32_t> free_rule_locations(const Interface& interface, uint32_t count)
{
    ethtool_rxnfc table{.cmd = ETHTOOL_GRXCLSRLCNT};
    if (!ask_ethtool(interface, &table))
        return {};

    // The list of locations follows the command.
    std::vector<ethtool_rxnfc> buffer(2 + table.rule_cnt * sizeof(uint32_t) / sizeof table);
    buffer[0].cmd = ETHTOOL_GRXCLSRLALL;
    buffer[0].rule_cnt = table.rule_cnt;
    if (!ask_ethtool(interface, buffer.data()))
        return {};

    const std::span used(&buffer[0].rule_locs[0], buffer[0].rule_cnt);
    std::vector<uint32_t> free;
    for (uint32_t location = buffer[0].data; location-- > 0 && free.size() < count;)
        if (std::ranges::find(used, location) == used.end())
            free.push_back(location);
    return free;
}

} // namespace wirelat
