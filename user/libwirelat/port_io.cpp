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
    if (umem_.free_count() < packets.size() || packets.size() > 1)
        tidy();

    // What the queues are owed is not spare: in zero-copy mode the host's traffic needs it.
    uint32_t spare = umem_.free_count();
    for (const auto& queue : queues_)
        spare -= std::min(spare, queue->owed);

    // Placed as in a received frame, so that headers start on a cache line.
    const uint32_t headers =
        station_.link_header_size() + ip_and_udp_size(is_ipv4(to_address(path.remote_address)));
    const uint32_t offset = Umem::headroom + (raw_ ? 0 : headers);
    packets = packets.first(std::min<size_t>(packets.size(), spare));
    for (wirelat_packet& packet : packets)
        packet = {.data = umem_.at(umem_.take() + offset), .length = 0, .path = path};
    return static_cast<int>(packets.size());
}

void Port::release(std::span<const wirelat_packet> packets) noexcept
{
    for (const wirelat_packet& packet : packets)
        umem_.release(umem_.address_of(packet.data));
}

int Port::receive(std::span<wirelat_packet> packets, Nanos timeout) noexcept
{
    static_assert(tx_ring_size <= WL_STAMP_RING_BATCH);
    packets = packets.first(std::min<size_t>(packets.size(), WL_STAMP_RING_BATCH));
    if (packets.empty())
        return 0;

    const Nanos entered = raw_ ? 0 : stamps_.enter();
    const auto attempt = [&] {
        if (!is_drained())
            return take_from_any(packets);
        tidy();
        return 0;
    };

    // AF_XDP does not end a sleep when its device goes, so long waits ask now and then.
    constexpr Nanos longest_wait = second;
    while (!device_gone_) {
        const Nanos wait = timeout < 0 ? longest_wait : std::min(timeout, longest_wait);
        const int count = waiter_.wait(wait, poll_set_, attempt);
        if (count > 0) {
            stamps_.received(entered, packets.first(count), entered != 0 && is_drained());
            stats_.received += count;
            return count;
        }
        if (timeout == 0 || waiter_.was_interrupted())
            return 0;
        note_failure(queues_[0]->wake());
        timeout -= timeout > 0 ? wait : 0;
        if (timeout == 0 && !device_gone_)
            return 0;
    }
    return -ENODEV;
}

int Port::take_from_any(std::span<wirelat_packet> packets)
{
    // Starting one further each time keeps a busy queue from starving the others.
    int count = 0;
    for (size_t turn = 0; turn < queues_.size() && std::cmp_less(count, packets.size()); turn++) {
        count += take(*queues_[next_queue_], packets.subspan(count));
        next_queue_ = next_queue_ + 1 == queues_.size() ? 0 : next_queue_ + 1;
    }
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

    const Verdict verdict = accept_frame(station_, frame, packet);
    if (verdict != Verdict::good) {
        (verdict == Verdict::corrupt ? stats_.corrupt : stats_.bad_source)++;
        umem_.release(umem_.address_of(frame.data()));
    }
    return verdict == Verdict::good;
}

int Port::take(Queue& queue, std::span<wirelat_packet> packets)
{
    int count = 0;
    size_t frames = 0;
    for (; frames < packets.size(); frames++) {
        const std::span frame = queue.next_frame();
        if (frame.data() == nullptr)
            break;
        count += accept(frame, packets[count]) ? 1 : 0;
    }
    if (frames == 0)
        return 0;

    queue.release_slots();
    if (queue.owed >= refill_batch)
        tidy();
    return count;
}

bool Port::is_drained()
{
    for (const auto& queue : queues_)
        if (queue->has_frames())
            return false;
    return true;
}

int Port::preload(const wirelat_packet& packet) noexcept
{
    if (!fits(packet))
        return -EMSGSIZE;
    build_frame(station_, packet, station_.port, next_ip_id_++);
    return 0;
}

int Port::send(std::span<const wirelat_packet> packets, SendOptions options) noexcept
{
    const Nanos entered = raw_ ? 0 : stamps_.enter();
    if (device_gone_)
        return -ENODEV;
    if (!std::ranges::all_of(packets, [&](const auto& packet) { return fits(packet); }))
        return -EMSGSIZE;

    if (transmitter_->room() < packets.size())
        tidy();
    packets = packets.first(std::min<size_t>(packets.size(), transmitter_->room()));
    if (packets.empty())
        return 0;

    const uint16_t source_port = station_.port + options.port_offset;
    for (const wirelat_packet& packet : packets) {
        const auto frame =
            raw_ ? std::span(packet.data, packet.length) : frame_of(station_, packet);
        const uint64_t address = umem_.address_of(frame.data());
        if (options.preloaded)
            umem_.hold(address);
        else if (!raw_)
            build_frame(station_, packet, source_port, next_ip_id_++);
        transmitter_->add(address, frame.size());
    }
    note_failure(transmitter_->submit());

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
    if (transmitter_->room() == 0 && !waiter_.spins())
        sleep_for(std::min(longest, pause));
}

void Port::tidy() noexcept
{
    if (!transmitter_->is_idle())
        note_failure(transmitter_->tidy());
    for (const auto& queue : queues_) {
        if (queue->owed != 0)
            queue->refill();
        if (busy_poll_ || (zero_copy_ && xsk_ring_prod__needs_wakeup(&queue->fill) != 0))
            note_failure(queue->wake());
    }
}

// A link that is down may come back, and a full device drains. Only removal is final.
void Port::note_failure(int code)
{
    device_gone_ = device_gone_ || code == ENXIO || code == ENODEV;
}

} // namespace wirelat
