// SPDX-License-Identifier: MIT
// Opening a port, describing it and closing it.
#include "user/libwirelat/port.hpp"

#include "user/libwirelat/spin_time.hpp"
#include "user/system/route.hpp"

#include <bit>

namespace wirelat {
namespace {

/// For sending, and for packets that the program holds.
constexpr uint32_t spare_frames = 2 * tx_ring_size;

/// What a frame holds beyond the MTU. A reply may fill the MTU although a request's IPv4 options
/// pushed its payload further up the frame.
constexpr uint32_t frame_overhead =
    Umem::headroom + WL_MAX_L2_HEADER + WL_IPV4_MAX_HEADER - sizeof(wl_ipv4_header);

uint32_t frame_size_for(uint32_t mtu)
{
    constexpr uint32_t small = 2048;
    constexpr uint32_t largest = 4096;
    return mtu + frame_overhead <= small ? small : largest;
}

} // namespace

Port::Port(const wirelat_options& options)
    : nic_(find_usable_nic(options.interface)), reservation_(nic_.named, options.udp_port),
      station_{.mac = nic_.named.mac,
               .tags = nic_.tags,
               .addresses = nic_.addresses,
               .port = reservation_.port(),
               .accepts_unfinished_checksums = nic_.device.kind == "veth"},
      stamps_(nic_.device.index, station_.port), frame_size_(frame_size_for(nic_.device.mtu)),
      mtu_(std::min(nic_.named.mtu, frame_size_ - frame_overhead)),
      // Even with our ring full and this process stopped, the NIC has frames for other traffic.
      stock_(nic_.details.rx_descriptors + rx_ring_size + 2 * refill_batch),
      umem_(nic_.details.rx_queues * stock_ + spare_frames, {.fill_size = std::bit_ceil(stock_),
                                                             .comp_size = tx_ring_size,
                                                             .frame_size = frame_size_}),
      waiter_(spin_time_for(options.wait)), busy_poll_(options.wait == WIRELAT_WAIT_BUSY_POLL)
{
    steering_ = std::make_unique<Steering>(nic_.device);
    bind_queues(options.mode);
    claim_traffic();

    stamps_.describe(WL_FLAG_AF_XDP | (options.udp_port != 0 ? WL_FLAG_SERVES : 0) |
                         (zero_copy_ ? 0 : WL_FLAG_COPY_MODE) |
                         (nic_.details.driver == "wirelat_82574" ? WL_FLAG_OUR_DRIVER : 0),
                     transmitter_->fd());

    // Many drivers renegotiate the link when they take an XDP program or a UMEM.
    if (!wait_until(10 * second, [&] { return find_interface(nic_.device.index).carrier; }))
        require_link(find_interface(nic_.device.index));
}

Port::~Port()
{
    wait_until(100 * millisecond, [&] {
        tidy();
        return transmitter_->is_idle() || device_gone_;
    });
}

void Port::bind_queues(wirelat_mode mode)
{
    uint16_t flags = XDP_USE_NEED_WAKEUP;
    if (mode == WIRELAT_MODE_ZERO_COPY && !steering_->is_native())
        throw Error(EOPNOTSUPP,
                    "{}: zero-copy needs native XDP, which is not in use; allow copy mode",
                    nic_.device.label);
    if (mode == WIRELAT_MODE_ZERO_COPY)
        flags |= XDP_ZEROCOPY;
    else if (mode == WIRELAT_MODE_COPY || !steering_->is_native())
        flags |= XDP_COPY;

    for (uint32_t index = 0; index < nic_.details.rx_queues; index++) {
        const Queue& queue = *queues_.emplace_back(
            std::make_unique<Queue>(umem_, nic_.device, index, stock_, flags));
        if (busy_poll_)
            enable_busy_polling(queue.fd());
        poll_set_.push_back({.fd = queue.fd(), .events = POLLIN});
    }
    zero_copy_ = queues_[0]->is_zero_copy();

    transmitter_ = std::make_unique<Transmitter>(umem_, nic_.device, !zero_copy_ || busy_poll_);
    if (busy_poll_)
        enable_busy_polling(transmitter_->fd());
}

void Port::claim_traffic()
{
    // While we waited for the queues, their last user may have taken its program away.
    if (!steering_->is_attached())
        steering_ = std::make_unique<Steering>(nic_.device);

    std::vector<int> sockets(queues_.size());
    std::ranges::transform(queues_, sockets.begin(), &Queue::fd);
    steering_->claim(station_, mtu_ + station_.link_header_size(), sockets);
}

wirelat_info Port::info() const
{
    return {.mode = zero_copy_ ? WIRELAT_MODE_ZERO_COPY : WIRELAT_MODE_COPY,
            .queues = static_cast<uint32_t>(queues_.size()),
            .max_payload_ipv4 = max_payload(true),
            .max_payload_ipv6 = max_payload(false),
            .udp_port = station_.port,
            .native_xdp = static_cast<uint8_t>(steering_->is_native()),
            .own_program = static_cast<uint8_t>(steering_->is_own()),
            .busy_polling =
                static_cast<uint8_t>(std::ranges::any_of(poll_set_, is_busy_polling, &pollfd::fd))};
}

wirelat_stats Port::stats() const
{
    wirelat_stats stats = stats_;
    for (const auto& queue : queues_)
        stats.overflowed += queue->overflowed();
    return stats;
}

wirelat_path Port::resolve(std::string_view address, uint16_t port) const
{
    const Address remote = parse_address(address);
    const Route route = find_route(nic_.named, remote);
    if (std::ranges::find(station_.addresses.own, route.source) == station_.addresses.own.end())
        throw Error(EADDRNOTAVAIL,
                    "{}: the route to {} uses {}, which was not this interface's address when the "
                    "port opened; add it there, or set the route's `src`",
                    label(), to_text(remote), to_text(route.source));
    return make_path(route.source, remote, resolve_neighbour(nic_.named, route.next_hop).data(),
                     port);
}

} // namespace wirelat
