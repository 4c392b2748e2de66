// SPDX-License-Identifier: MIT
#include "user/wirelat/port/guard.hpp"

#include "user/system/error.hpp"
#include "user/system/files.hpp"
#include "user/system/netlink.hpp"

#include <unistd.h>

#include <fstream>
#include <set>
#include <sstream>

namespace wirelat {
namespace {

using Indexes = std::set<uint32_t>;

Indexes with_upper_interfaces(const Interface& interface)
{
    const auto all = list_interfaces();
    Indexes found{interface.index};
    for (size_t known = 0; known != found.size();) {
        known = found.size();
        for (const Interface& other : all) {
            // A veth names its peer as its lower interface.
            if (found.contains(other.lower_index) && other.kind != "veth")
                found.insert(other.index);
            if (found.contains(other.index) && other.master_index != 0)
                found.insert(other.master_index);
        }
    }
    return found;
}

bool leaves_through(const Attributes& route, const Indexes& interfaces)
{
    for (auto hops = route.bytes(RTA_MULTIPATH); hops.size() >= sizeof(rtnexthop);) {
        rtnexthop hop{};
        std::memcpy(&hop, hops.data(), sizeof hop);
        if (interfaces.contains(hop.rtnh_ifindex))
            return true;
        hops = hops.subspan(std::clamp<size_t>(RTNH_ALIGN(hop.rtnh_len), sizeof hop, hops.size()));
    }
    return interfaces.contains(route.value<uint32_t>(RTA_OIF));
}

bool carries_default_route(const Indexes& interfaces)
{
    bool found = false;
    const auto read = [&](const void* header, const Attributes& attributes) {
        const auto& route = *static_cast<const rtmsg*>(header);
        found = found || (route.rtm_dst_len == 0 && route.rtm_type == RTN_UNICAST &&
                          leaves_through(attributes, interfaces));
    };
    if (const int refusal = NetlinkRequest(RTM_GETROUTE, NLM_F_DUMP, rtmsg{}).send(read))
        throw Error(refusal, "cannot list the routes: {}", error_text(refusal));
    return found;
}

pid_t parent_of(pid_t process)
{
    return std::stoi(
        read_line_after("PPid:", fmt::format("/proc/{}/status", process)).value_or("0"));
}

/// "CLIENT PORT SERVER PORT", or nothing. sudo drops the variable, so the ancestors are asked too.
std::string ssh_connection()
{
    constexpr std::string_view prefix = "SSH_CONNECTION=";
    for (pid_t process = getpid(); process > 1; process = parent_of(process)) {
        std::ifstream environment(fmt::format("/proc/{}/environ", process));
        for (std::string entry; std::getline(environment, entry, '\0');)
            if (entry.starts_with(prefix))
                return entry.substr(prefix.size());
    }
    return {};
}

bool routes_through(const Address& destination, const Indexes& interfaces)
{
    bool found = false;
    const rtmsg header{.rtm_family =
                           static_cast<uint8_t>(is_ipv4(destination) ? AF_INET : AF_INET6),
                       .rtm_dst_len = static_cast<uint8_t>(wire_bytes(destination).size() * 8),
                       .rtm_flags = RTM_F_FIB_MATCH};
    const int refusal = NetlinkRequest(RTM_GETROUTE, 0, header)
                            .add(RTA_DST, wire_bytes(destination))
                            .send([&](const void*, const Attributes& route) {
                                found = leaves_through(route, interfaces);
                            });
    return refusal == 0 && found;
}

bool carries_ssh(const Indexes& interfaces)
{
    std::string client;
    std::string client_port;
    std::string server;
    if (!(std::istringstream(ssh_connection()) >> client >> client_port >> server))
        return false;

    Address from{};
    Address to{};
    try {
        from = parse_address(client);
        to = parse_address(server);
    } catch (const Error&) {
        return false; // Over a unix socket or vsock, sshd writes UNKNOWN.
    }
    for (const uint32_t index : interfaces)
        if (std::ranges::count(list_addresses(find_interface(index)).own, to) != 0)
            return true;
    return routes_through(from, interfaces);
}

} // namespace

void refuse_if_vital(const Interface& interface)
{
    const Indexes interfaces = with_upper_interfaces(interface);
    if (carries_ssh(interfaces))
        throw Error(EBUSY, "{}: it carries your ssh connection; use a console, or pass --force",
                    interface.label);
    if (carries_default_route(interfaces))
        throw Error(EBUSY, "{}: it carries a default route; use another NIC, or pass --force",
                    interface.label);
}

} // namespace wirelat
