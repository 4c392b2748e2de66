// SPDX-License-Identifier: MIT
// The packet path: it allocates nothing, throws nothing and takes no lock.
#include "user/libwirelat/port.hpp"

namespace wirelat {

uint32_t Port::max_payload(bool ipv4) const
{
    return mtu_ - std::min(mtu_, ip_and_udp_size(ipv4));
}

bool Port::fits(const wirelat_packet& packet) const
{
    if (raw_)
        return packet.length <= max_frame();
    return packet.length <= max_payload(is_ipv4(to_address(packet.path.remote_address)));
}

int Port::alloc(const wirelat_path& path, std::span<wirelat_packet> packets) noexcept
{
    // A batch reaps first, and so gets the frames of the one before while they are in the cache.
    if (rings_.umem.free_count() < packets.size() || packets.size() > 1)
        tidy();

    // Placed as in a received frame, so that headers start on a cache line.
    const uint32_t headers =
        station_.link_header_size() + ip_and_udp_size(is_ipv4(to_address(path.remote_address)));
    const uint32_t offset = Umem::headroom + (raw_ ? 0 : headers);
    packets = packets.first(std::min<size_t>(packets.size(), rings_.spare_frames()));
    for (wirelat_packet& packet : packets)
        packet = {.data = rings_.umem.at(rings_.umem.take() + offset), .length = 0, .path = path};
    return static_cast<int>(packets.size());
}

void Port::release(std::span<const wirelat_packet> packets) noexcept
{
    for (const wirelat_packet& packet : packets)
        rings_.umem.release(rings_.umem.address_of(packet.data));
}

int Port::receive(std::span<wirelat_packet> packets, Nanos timeout) noexcept
{
    static_assert(tx_ring_size <= WL_STAMP_RING_BATCH);
    packets = packets.first(std::min<size_t>(packets.size(), WL_STAMP_RING_BATCH));
    if (packets.empty())
        return 0;

    const Nanos entered = raw_ ? 0 : stamps_.enter();
    const auto attempt = [&] {
        if (!rings_.is_drained())
            return take(packets);
        tidy();
        return 0;
    };

    constexpr Nanos longest_wait = second;
    while (!rings_.is_device_gone()) {
        const Nanos wait = timeout < 0 ? longest_wait : std::min(timeout, longest_wait);
        const int count = waiter_.wait(wait, rings_.poll_set(), attempt);
        if (count > 0) {
            stamps_.received(entered, packets.first(count), entered != 0 && rings_.is_drained());
            stats_.received += count;
            return count;
        }
        if (timeout == 0 || waiter_.was_interrupted())
            return 0;
        rings_.check_device();
        timeout -= timeout > 0 ? wait : 0;
        if (timeout == 0 && !rings_.is_device_gone())
            return 0;
    }
    return -ENODEV;
}

int Port::take(std::span<wirelat_packet> packets)
{
    int count = 0;
    rings_.take(packets.size(), [&](std::span<uint8_t> frame) {
        const bool is_good = accept(frame, packets[count]);
        count += is_good ? 1 : 0;
        return is_good;
    });
    return count;
}

bool Port::accept(std::span<uint8_t> frame, wirelat_packet& packet)
{
    if (raw_) {
        if (station_.accepts_unfinished_checksums)
            finish_checksum(frame);
        packet = {.data = frame.data(), .length = static_cast<uint32_t>(frame.size())};
        return true;
    }

    const FrameCheck verdict = accept_frame(station_, frame, packet);
    if (verdict != FrameCheck::good)
        (verdict == FrameCheck::corrupt ? stats_.corrupt : stats_.bad_source)++;
    return verdict == FrameCheck::good;
}

int Port::preload(const wirelat_packet& packet) noexcept
{
    if (!fits(packet))
        return -EMSGSIZE;
    build_frame(station_, packet, {.source_port = station_.port, .ip_id = next_ip_id_++});
    return 0;
}

int Port::send(std::span<const wirelat_packet> packets, SendOptions options) noexcept
{
    const Nanos entered = raw_ ? 0 : stamps_.enter();
    if (rings_.is_device_gone())
        return -ENODEV;
    if (!std::ranges::all_of(packets, [&](const auto& packet) { return fits(packet); }))
        return -EMSGSIZE;

    if (rings_.transmitter().room() < packets.size())
        tidy();
    packets = packets.first(std::min<size_t>(packets.size(), rings_.transmitter().room()));
    if (packets.empty())
        return 0;

    const uint16_t source_port = station_.port + options.port_offset;
    for (const wirelat_packet& packet : packets) {
        const auto frame =
            raw_ ? std::span(packet.data, packet.length) : frame_of(station_, packet);
        const uint64_t address = rings_.umem.address_of(frame.data());
        if (options.preloaded)
            rings_.umem.hold(address);
        else if (!raw_)
            build_frame(station_, packet, {.source_port = source_port, .ip_id = next_ip_id_++});
        rings_.transmitter().add(address, frame.size());
    }
    rings_.submit();

    stamps_.sent(entered, packets, source_port);
    stats_.sent += packets.size();
    return static_cast<int>(packets.size());
}

void Port::wait_for_room(Nanos longest) noexcept
{
    // The socket is writable once the NIC has the frames, but room comes only when it has sent
    // them.
    constexpr Nanos pause = 20 * microsecond;
    tidy();
    if (rings_.transmitter().room() == 0 && !waiter_.spins())
        sleep_for(std::min(longest, pause));
}

} // namespace wirelat
