// SPDX-License-Identifier: MIT
#include "user/preload/send.hpp"

#include "user/preload/control_messages.hpp"
#include "user/preload/stack.hpp"

#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <climits>

namespace wirelat::preload {
namespace {

/// Where a datagram is to go, and how.
struct Envelope {
    RouteQuery query{};
    uint16_t port = 0;
    uint8_t hops = 0; ///< 0 is the path's
    size_t length = 0;
};

std::optional<Endpoint> destination_of(const Socket& socket, const msghdr& message)
{
    if (message.msg_name == nullptr)
        return socket.traits.peer;

    sa_family_t family = 0;
    const auto endpoint = read_endpoint(message.msg_name, message.msg_namelen);
    std::memcpy(&family, message.msg_name, endpoint ? sizeof family : 0);
    return family == AF_INET || socket.family == AF_INET6 ? endpoint : std::nullopt;
}

std::optional<size_t> length_of(const msghdr& message)
{
    if (message.msg_iovlen > IOV_MAX || (message.msg_iov == nullptr && message.msg_iovlen != 0))
        return std::nullopt;
    size_t length = 0;
    for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) {
        if (part.iov_len > UINT16_MAX || (part.iov_base == nullptr && part.iov_len != 0))
            return std::nullopt;
        length += part.iov_len;
    }
    return length;
}

bool address_group(Socket& socket, const IpTraits& ip, Envelope& envelope)
{
    if (ip.loops_groups) {
        stack->remark(socket, "sends multicast through the kernel, which gives this host its copy; "
                              "turn IP_MULTICAST_LOOP off");
        return false;
    }

    RouteQuery& query = envelope.query;
    envelope.hops = ip.group_hops;
    query.ifindex = query.ifindex != 0 ? query.ifindex : ip.group_ifindex;
    if (is_ipv4(query.destination) && socket.traits.ipv4_group_source != 0) {
        Address source{};
        wl_address_from_ipv4(&source, socket.traits.ipv4_group_source);
        if (query.source == Address{})
            query.source = source;
        else if (query.source != source && query.ifindex == 0)
            return false;
    }
    return envelope.hops != 0;
}

/// False for what only the kernel can send, or must refuse.
bool address(Socket& socket, const msghdr& message, int flags, Envelope& envelope)
{
    const Traits& traits = socket.traits;
    const auto destination = destination_of(socket, message);
    const auto length = length_of(message);
    if ((flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_CONFIRM)) != 0 || !destination ||
        destination->port == 0 || !length ||
        (destination->scope != 0 && traits.ifindex != 0 && destination->scope != traits.ifindex))
        return false;

    const bool ipv4 = is_ipv4(destination->address);
    const IpTraits& ip = ipv4 ? traits.ipv4 : traits.ipv6;
    const Address& bound = traits.local.address;
    if (ipv4 ? !traits.has_ipv4 || (!is_ipv4(bound) && !is_wildcard(bound))
             : is_ipv4(bound) || traits.has_no_ipv6_hops)
        return false;

    // A connect may have given it a source address, which its name does not show.
    if (is_multicast(bound))
        return false;

    envelope = {.query = {.destination = destination->address,
                          .source = is_wildcard(bound) ? Address{} : bound,
                          .ifindex = traits.ifindex | destination->scope,
                          .traffic_class = ip.traffic_class},
                .port = destination->port,
                .hops = ip.hops,
                .length = *length};
    if (!read_control_messages(message, envelope.query)) {
        stack->remark(socket, "sends through the kernel when a control message is not packet info");
        return false;
    }
    return !is_multicast(destination->address) || address_group(socket, ip, envelope);
}

bool find_path(const Lane& lane, const RouteQuery& query, Path& path)
{
    return stack->bulletin().paths.find(query, lane.epoch(), path);
}

/// Whether what the socket sent by the kernel has left its queues, which AF_XDP goes around.
bool is_way_clear(Socket& socket)
{
    // Following is quicker than waiting, but a steady sender could follow for ever.
    constexpr uint32_t most_to_follow = 64;

    const auto is_sent = [&] {
        int bytes = 0;
        ioctl(socket.fd(), SIOCOUTQ, &bytes);
        return bytes == 0;
    };
    if (socket.kernel_sends_ahead == 0)
        return true;
    if (socket.kernel_sends_ahead < most_to_follow && !is_sent())
        return false;
    for (const Nanos deadline = now() + Door::longest_trip; !is_sent() && now() < deadline;)
        sched_yield();
    socket.kernel_sends_ahead = 0;
    return true;
}

bool queue(Lane& lane, Socket& socket, const msghdr& message, int flags, wirelat_packet& packet)
{
    Envelope envelope;
    Path path;
    if (!address(socket, message, flags, envelope) || !find_path(lane, envelope.query, path) ||
        path.mtu == 0)
        return false;

    const bool ipv4 = is_ipv4(envelope.query.destination);
    if (envelope.length + ip_and_udp_size(ipv4) > path.mtu) {
        stack->remark(socket, "sends through the kernel what does not fit one frame");
        return false;
    }

    packet = {.data = is_way_clear(socket) ? lane.begin_datagram(ipv4) : nullptr,
              .path = make_path(path.source, envelope.query.destination, path.next_hop_mac.data(),
                                envelope.port)};
    if (packet.data == nullptr)
        return false;
    for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) {
        if (part.iov_len != 0)
            std::memcpy(packet.data + packet.length, part.iov_base, part.iov_len);
        packet.length += part.iov_len;
    }
    lane.add_datagram(packet, path.own_mac,
                      {.source_port = socket.traits.local.port,
                       .hops = envelope.hops != 0 ? envelope.hops : path.hops,
                       .traffic_class = static_cast<uint8_t>(envelope.query.traffic_class),
                       .may_fragment = socket.traits.may_fragment});
    return true;
}

unsigned send_batches(Lane& lane, Socket& socket, std::span<mmsghdr> messages, int flags)
{
    constexpr size_t largest_batch = 32;
    std::array<wirelat_packet, largest_batch> batch;

    unsigned sent = 0;
    for (size_t size = largest_batch; size == largest_batch && sent < messages.size();) {
        const Nanos entered = lane.stamps().enter();
        for (size = 0; size < largest_batch && sent < messages.size() &&
                       queue(lane, socket, messages[sent].msg_hdr, flags, batch[size]);
             size++)
            messages[sent++].msg_len = batch[size].length;
        if (size == 0)
            break;

        lane.submit();
        lane.stamps().speak_for(socket.traits.local.port, socket.serves);
        lane.stamps().sent(entered, std::span(batch).first(size), socket.traits.local.port);
        thread.note_traffic();
    }
    socket.counts->fast_sent += sent;
    return sent;
}

} // namespace

unsigned send_fast(int fd, std::span<mmsghdr> messages, int flags)
{
    pthread_testcancel();
    const Locked lock;
    stack->follow();
    Socket* socket = stack->socket_at(fd).get();
    if (socket == nullptr)
        return 0;
    if ((flags & MSG_MORE) != 0)
        stack->refuse(*socket, "it sends with MSG_MORE");
    stack->examine(*socket);
    if (!socket->door)
        return 0;

    Lane& lane = *stack->lane();
    const unsigned sent = socket->has_error() ? 0 : send_batches(lane, *socket, messages, flags);
    if (sent < messages.size())
        lane.await_departure();
    return sent;
}

void note_kernel_sends(int fd, std::span<const mmsghdr> sent, int flags)
{
    const Locked lock;
    Socket* socket = stack->socket_at(fd).get();
    if (socket == nullptr)
        return;
    stack->note_kernel_sends(*socket, sent.size());
    if (!socket->door)
        return;

    for (const mmsghdr& message : sent) {
        Envelope envelope;
        Path path;
        if (address(*socket, message.msg_hdr, flags, envelope) &&
            !find_path(*stack->lane(), envelope.query, path))
            stack->ask_for_path(*socket, envelope.query);
    }
}

} // namespace wirelat::preload
