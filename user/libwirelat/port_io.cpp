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
    return packet.length <= max_payload(is_ipv4(to_address(packet.path.remote_address)));
}

int Port::alloc(const wirelat_path& path, std::span<wirelat_packet> packets) noexcept
{
    if (umem_.free_count() < packets.size())
        tidy();

    // What the queues are owed is not spare: in zero-copy mode the host's traffic needs it.
    uint32_t spare = umem_.free_count();
    for (const auto& queue : queues_)
        spare -= std::min(spare, queue->owed);

    // Placed as in a received frame, so that headers start on a cache line.
    const uint32_t offset = Umem::headroom + station_.link_header_size() +
                            ip_and_udp_size(is_ipv4(to_address(path.remote_address)));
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
    static_assert(std::max(rx_ring_size, tx_ring_size) <= WL_STAMP_RING_BATCH);
    packets = packets.first(std::min<size_t>(packets.size(), rx_ring_size));
    if (packets.empty())
        return 0;

    const Nanos entered = stamps_.enter();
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

int Port::take(Queue& queue, std::span<wirelat_packet> packets)
{
    uint32_t slot = 0;
    const uint32_t frames = xsk_ring_cons__peek(&queue.rx, packets.size(), &slot);
    if (frames == 0)
        return 0;

    int count = 0;
    for (uint32_t frame = 0; frame < frames; frame++) {
        const xdp_desc& descriptor = *xsk_ring_cons__rx_desc(&queue.rx, slot + frame);
        const Verdict verdict =
            accept_frame(station_, {umem_.at(descriptor.addr), descriptor.len}, packets[count]);
        if (verdict == Verdict::good) {
            count++;
        } else {
            (verdict == Verdict::corrupt ? stats_.corrupt : stats_.bad_source)++;
            umem_.release(descriptor.addr);
        }
    }
    xsk_ring_cons__release(&queue.rx, frames);

    queue.owed += frames;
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
    build_frame(station_, packet, next_ip_id_++);
    return 0;
}

int Port::send(std::span<const wirelat_packet> packets, bool preloaded) noexcept
{
    const Nanos entered = stamps_.enter();
    if (device_gone_)
        return -ENODEV;
    if (!std::ranges::all_of(packets, [&](const auto& packet) { return fits(packet); }))
        return -EMSGSIZE;

    if (transmitter_->room() < packets.size())
        tidy();
    packets = packets.first(std::min<size_t>(packets.size(), transmitter_->room()));
    if (packets.empty())
        return 0;

    for (const wirelat_packet& packet : packets) {
        const std::span frame = frame_of(station_, packet);
        const uint64_t address = umem_.address_of(frame.data());
        if (preloaded)
            umem_.hold(address);
        else
            build_frame(station_, packet, next_ip_id_++);
        transmitter_->add(address, frame.size());
    }
    note_failure(transmitter_->submit(packets.size()));

    stamps_.sent(entered, packets);
    stats_.sent += packets.size();
    return static_cast<int>(packets.size());
}

void Port::tidy()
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
