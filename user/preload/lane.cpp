// SPDX-License-Identifier: MIT
#include "user/preload/lane.hpp"

#include "user/preload/kinds.hpp"
#include "user/system/text.hpp"

#include <sched.h>

namespace wirelat::preload {
namespace {

/// For a frame that XDP has taken, or that the NIC is to take. Both need microseconds, unless
/// their CPU is taken away.
constexpr Nanos patience = 200 * millisecond;

} // namespace

Lane::Lane(KeeperLink& keeper, const Layout& layout, const Descriptor& frames)
    : stamps_(layout.device_index),
      station_{.tags = {layout.tags.begin(), layout.tags.begin() + layout.tag_count},
               .accepts_unfinished_checksums = layout.accepts_unfinished_checksums},
      ifindex_(layout.named_index), ring_size_(layout.rings.ring), next_ip_id_(scramble(now()))
{
    stamps_.file() = hide(std::move(stamps_.file()));

    // libxdp gets its sockets from the keeper: see socket() in calls_sockets.cpp.
    const size_t size = size_t{layout.frame_count} * layout.shape.frame;
    auto region = std::make_shared<Region>(Pages{map_memory<uint8_t>(size, frames.get())},
                                           layout.shape.chunk, layout.rings.stock);
    rings_ = std::make_unique<Rings>(
        Umem(std::move(region), layout.shape, 0, layout.frame_count, FrameOrder::fixed),
        Interface{.name = layout.device.data(), .label = printable(layout.device.data())},
        layout.rings);
    stamps_.describe(*rings_, layout.has_our_driver);

    for (const pollfd& queue : rings_->poll_set())
        keeper.tell({.ask = Ask::queue_socket}, {}, queue.fd);
    const auto answer = keeper.ask({.ask = Ask::claim, .number = rings_->is_zero_copy() ? 1U : 0});
    board_ = map_memory<wl_board>(sizeof(wl_board), check(answer.carried.get(), "claim the NIC"));

    ready_.reserve(most_datagrams);
    for (Datagram& datagram : datagrams_)
        free_.push_back(&datagram);
    grant_room();
    tidy();
}

void Lane::add(Socket& socket)
{
    socket.door.emplace(board_->doors[socket.slot]);
    by_door_.at(socket.slot) = &socket;
    members_.push_back(&socket);
    stamps_.add_port(socket.traits.local.port);
}

void Lane::remove(Socket& socket)
{
    shut(socket);
    socket.door.reset();
    by_door_.at(socket.slot) = nullptr;
    std::erase(members_, &socket);

    const auto port_of = [](const Socket* member) { return member->traits.local.port; };
    if (std::ranges::find(members_, port_of(&socket), port_of) == members_.end())
        stamps_.remove_port(port_of(&socket));
}

bool Lane::take_frames()
{
    rings_->take(free_.size(), [&](std::span<uint8_t> frame) { return keep(frame); });
    return true;
}

bool Lane::keep(std::span<uint8_t> frame)
{
    wl_tag tag{};
    std::memcpy(&tag, frame.data(), sizeof tag);
    Socket* socket = by_door_[tag.door % WL_MAX_DOORS];
    arrived_++;
    if (socket != nullptr && socket->door)
        socket->door->note_arrivals(1);

    wl_headers headers;
    if (socket == nullptr || !parse_intact(station_, frame, headers)) {
        if (socket != nullptr && socket->door)
            socket->door->note_unread(socket->unread);
        grant_room();
        return false;
    }

    Datagram* datagram = free_.back();
    free_.pop_back();
    *datagram = {.packet = {.data = frame.subspan(headers.payload_offset).data(),
                            .length = headers.payload_length,
                            .path = make_path(headers.destination, headers.source, frame.data(),
                                              headers.source_port)},
                 .arrival = static_cast<Nanos>(tag.time)};
    if (socket->first == nullptr)
        ready_.push_back(socket);
    (socket->first == nullptr ? socket->first : socket->last->next) = datagram;
    socket->last = datagram;
    socket->unread++;
    socket->arrivals++;
    unread_++;
    return true;
}

void Lane::drop_first(Socket& socket)
{
    Datagram* datagram = std::exchange(socket.first, socket.first->next);
    rings_->umem.release(rings_->umem.address_of(datagram->packet.data));
    free_.push_back(datagram);
    if (socket.first == nullptr)
        std::erase(ready_, &socket);

    socket.unread--;
    unread_--;
    if (socket.door)
        socket.door->note_unread(socket.unread);
    grant_room();
}

template <typename Condition>
bool Lane::tidy_until(Condition condition)
{
    for (Nanos deadline = 0; !condition(); sched_yield()) {
        tidy();
        if (condition())
            break;
        deadline = deadline == 0 ? now() + patience : deadline;
        if (now() > deadline || rings_->is_device_gone())
            return false;
    }
    return true;
}

void Lane::shut(Socket& socket)
{
    if (!socket.door || !socket.door->is_open())
        return;

    Door& door = *socket.door;
    door.shut();
    int32_t missing = 0;
    tidy_until([&] {
        pump();
        missing = door.in_flight();
        return missing <= 0;
    });

    // The kernel dropped these, or they are ones that were given up before.
    if (missing != 0) {
        door.note_arrivals(missing);
        arrived_ += missing;
        door.note_unread(socket.unread);
        grant_room();
    }
}

template <typename Condition>
bool Lane::await_nic(Condition condition)
{
    // A link that is down takes nothing, and one wait is enough to learn that.
    if (is_stalled_) {
        tidy();
        is_stalled_ = rings_->transmitter().unsent() != 0 || !condition();
    } else {
        is_stalled_ = !tidy_until(condition);
    }
    return !is_stalled_;
}

uint8_t* Lane::begin_datagram(bool ipv4)
{
    const auto has_room = [&] {
        return rings_->transmitter().room() != 0 && rings_->spare_frames() != 0;
    };
    if (rings_->is_device_gone() || !await_nic(has_room))
        return nullptr;
    return rings_->umem.at(rings_->umem.take() + Umem::headroom + station_.link_header_size() +
                           ip_and_udp_size(ipv4));
}

void Lane::add_datagram(const wirelat_packet& packet, const Mac& own_mac, HeaderFields fields)
{
    station_.mac = own_mac;
    fields.ip_id = next_ip_id_++;
    build_frame(station_, packet, fields);
    const std::span frame = frame_of(station_, packet);
    rings_->transmitter().add(rings_->umem.address_of(frame.data()), frame.size());
}

void Lane::submit()
{
    rings_->submit();

    // In copy mode only our calls move frames, and the program may not make another.
    if (!rings_->is_zero_copy())
        await_departure();
}

void Lane::await_departure()
{
    Transmitter& transmitter = rings_->transmitter();
    await_nic([&] { return transmitter.is_idle() || transmitter.unsent() == 0; });
}

} // namespace wirelat::preload
