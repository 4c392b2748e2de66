// SPDX-License-Identifier: MIT
#include "user/libwirelat/stamps.hpp"

#include "user/libwirelat/frame.hpp"
#include "user/system/process.hpp"

#include <sys/stat.h>

namespace wirelat {

Stamps::Stamps(uint32_t ifindex)
{
    constexpr std::string_view action = "create the memory for time stamps";
    file_ = Descriptor(
        check(memfd_create(WL_STAMP_RING_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING), action));
    check(ftruncate(file_.get(), sizeof(wl_stamp_ring)), action);
    ring_ = map_memory<wl_stamp_ring>(sizeof(wl_stamp_ring), file_.get());

    common_.message.flow.netns = namespace_id("/proc/thread-self/ns/net");
    ring_->version = WL_STAMP_RING_VERSION;
    ring_->netns = common_.message.flow.netns;
    ring_->ifindex = ifindex;
    ring_->limit = WL_STAMP_RING_FIRST_CREDIT;

    // The seal tells recorders that the ring is ready, and that reading it cannot fault.
    check(fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK), action);
}

void Stamps::add_port(uint16_t port)
{
    ring_->ports[port / 8] |= 1 << port % 8;

    // Recorders look at a process that asks for an AF_XDP socket. There is none of this type.
    const Descriptor refused(socket(AF_XDP, SOCK_DGRAM | SOCK_CLOEXEC, 0));
}

void Stamps::describe(Rings& rings, bool has_our_driver)
{
    struct stat status = {};
    check(fstat(rings.transmitter().fd(), &status), "identify an AF_XDP socket");
    common_.socket = status.st_ino;
    common_.flags = WL_FLAG_AF_XDP | (rings.is_zero_copy() ? 0 : WL_FLAG_COPY_MODE) |
                    (has_our_driver ? WL_FLAG_OUR_DRIVER : 0);
}

wl_event& Stamps::begin_event(uint64_t position, wl_event_kind kind, const wirelat_packet& packet)
{
    wl_prefix prefix{};
    std::memcpy(&prefix, packet.data, std::min<size_t>(packet.length, sizeof prefix));

    wl_event& event = slot(position) = common_;
    event.kind = kind;
    event.lost = skipped_;
    event.message.flow.local = to_address(packet.path.local_address);
    event.message.flow.remote = to_address(packet.path.remote_address);
    event.message.flow.remote_port = packet.path.remote_port;
    event.message.length = packet.length;
    event.message.key = wl_digest(&prefix);
    return event;
}

void Stamps::write_sent(Nanos entered, std::span<const wirelat_packet> packets,
                        uint16_t source_port)
{
    const Nanos kicked = now();
    for (size_t index = 0; index < packets.size(); index++) {
        wl_event& event = begin_event(head_ + index, WL_EVENT_SEND, packets[index]);
        event.time = entered;
        event.until = kicked;
        event.message.flow.local_port = source_port;
        if (is_ipv4(event.message.flow.remote))
            event.message.ip_id = built_ip_id(packets[index]);
    }
    publish(packets.size());
}

void Stamps::write_received(Nanos entered, std::span<const wirelat_packet> packets, bool drained)
{
    for (size_t index = 0; index < packets.size(); index++)
        begin_event(head_ + index, WL_EVENT_RECEIVE, packets[index]).entered = entered;
    if (drained)
        slot(head_ + packets.size() - 1).flags |= WL_FLAG_DRAINED;

    // Read last, so that the work above is not charged to the application.
    const Nanos returned = now();
    for (size_t index = 0; index < packets.size(); index++)
        slot(head_ + index).time = returned;
    publish(packets.size());
}

void Stamps::publish(size_t events)
{
    std::atomic_ref(ring_->head).store(head_ += events, std::memory_order_release);
}

} // namespace wirelat
