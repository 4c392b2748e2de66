// SPDX-License-Identifier: MIT
// What the engines on the kernel's sockets have in common.
#pragma once

#include "user/afxdp-pingpong/engines/engine.hpp"
#include "user/system/process.hpp"
#include "user/system/route.hpp"
#include "user/system/socket.hpp"

#include <linux/capability.h>
#include <poll.h>

namespace wirelat {

inline Interface usable_interface(const EngineOptions& options)
{
    Interface interface = find_interface(options.plan.interface);
    require_link(interface);
    if (!options.peer || is_multicast(options.peer->address))
        return interface;

    // No reply would tell a sender that its datagrams never left. Asking needs privilege.
    const Route route = find_route(interface, options.peer->address);
    if (options.is_sender() && interface.ethernet && has_capability(CAP_NET_ADMIN))
        resolve_neighbour(interface, route.next_hop);
    return interface;
}

/// A client's socket for each flow, or a server's for each thread, dealt out to the threads.
inline std::vector<std::vector<Socket>> open_sockets(const Interface& interface,
                                                     const EngineOptions& options, bool tcp)
{
    const PortPlan& plan = options.plan;
    const SocketKind kind{.tcp = tcp, .ipv4_only = options.peer && is_ipv4(options.peer->address)};
    auto sockets = options.peer ? Socket::on_ports(interface, 0, plan.port_count, kind)
                                : Socket::sharing(interface, plan.udp_port, plan.threads, kind);

    std::vector<std::vector<Socket>> dealt(plan.threads);
    for (size_t index = 0; index < sockets.size(); index++) {
        if (plan.wait == WIRELAT_WAIT_BUSY_POLL)
            enable_busy_polling(sockets[index].fd());
        dealt[index % plan.threads].push_back(std::move(sockets[index]));
    }
    return dealt;
}

/// False if it is not, after `longest` or a signal.
inline bool wait_until_writable(int socket, Nanos longest)
{
    pollfd entry{.fd = socket, .events = POLLOUT};
    const timespec limit = to_timespec(longest);
    return ppoll(&entry, 1, &limit, nullptr) > 0;
}

/// Lays `messages` end to end in `room`, as many as fit.
inline Messages lay_out(std::span<uint8_t> room, Messages messages, uint32_t size)
{
    messages = messages.first(std::min(messages.size(), room.size() / std::max(size, 1U)));
    uint8_t* at = room.data();
    for (Message& message : messages) {
        message.data = std::exchange(at, at + size);
        message.length = size;
    }
    return messages;
}

inline void name_sender(wirelat_path& path, const sockaddr_in6& sender)
{
    const Address address = address_of(sender);
    std::memcpy(path.remote_address, &address, sizeof address);
    path.remote_port = ntohs(sender.sin6_port);
}

} // namespace wirelat
