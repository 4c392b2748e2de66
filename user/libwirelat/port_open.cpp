// SPDX-License-Identifier: MIT
// Opening a port, describing it and closing it.
#include "user/libwirelat/port.hpp"

#include "user/libwirelat/spin_time.hpp"

namespace wirelat {

std::vector<std::unique_ptr<Port>> Port::open(const PortPlan& plan)
{
    std::vector<std::unique_ptr<Port>> ports(plan.threads);
    const auto site = std::make_shared<Site>(plan);
    for (uint32_t thread = 0; thread < plan.threads; thread++)
        ports[thread] = std::make_unique<Port>(site, thread);

    std::vector<int> sockets(site->nic.details.rx_queues);
    for (uint32_t queue = 0; queue < sockets.size(); queue++)
        sockets[queue] = ports[queue % plan.threads]->queues_[queue / plan.threads]->fd();
    site->claim(sockets);

    // A queue that was filled after its bind has no buffers, for anyone, until its driver is woken.
    for (const auto& port : ports)
        port->tidy();
    return ports;
}

Port::Port(const std::shared_ptr<Site>& site, uint32_t thread)
    : station_(site->station), stamps_(site->nic.device.index, station_.port), mtu_(site->mtu),
      umem_(site->take_frames()), site_(site), waiter_(spin_time_for(site->plan.wait)),
      raw_(site->plan.is_raw()), busy_poll_(site->plan.wait == WIRELAT_WAIT_BUSY_POLL)
{
    const Nic& nic = site->nic;
    const PortPlan& plan = site->plan;
    for (uint32_t index = thread; index < nic.details.rx_queues; index += plan.threads) {
        // libxdp can put a second socket only on the first queue of a region.
        const QueuePlan queue_plan{.ring = plan.rx_ring_size(),
                                   .stock = site->stock,
                                   .bind_flags = site->bind_flags(),
                                   .sends = index == thread && umem_.region().is_bound};
        const Queue& queue =
            *queues_.emplace_back(std::make_unique<Queue>(umem_, nic.device, index, queue_plan));
        if (busy_poll_)
            enable_busy_polling(queue.fd());
        poll_set_.push_back({.fd = queue.fd(), .events = POLLIN});
    }
    zero_copy_ = queues_[0]->is_zero_copy();

    transmitter_ = std::make_unique<Transmitter>(umem_, nic.device, *queues_[0],
                                                 !zero_copy_ || busy_poll_ || !plan.need_wakeup);
    if (busy_poll_)
        enable_busy_polling(transmitter_->fd());

    stamps_.describe(WL_FLAG_AF_XDP | (plan.udp_port != 0 ? WL_FLAG_SERVES : 0) |
                         (zero_copy_ ? 0 : WL_FLAG_COPY_MODE) |
                         (nic.details.driver == "wirelat_82574" ? WL_FLAG_OUR_DRIVER : 0),
                     transmitter_->fd());
}

Port::~Port()
{
    flush();
}

void Port::flush() noexcept
{
    wait_until(100 * millisecond, [&] {
        tidy();
        return transmitter_->is_idle() || device_gone_;
    });
}

wirelat_info Port::info() const
{
    return {.mode = zero_copy_ ? WIRELAT_MODE_ZERO_COPY : WIRELAT_MODE_COPY,
            .queues = site_->nic.details.rx_queues,
            .max_payload_ipv4 = max_payload(true),
            .max_payload_ipv6 = max_payload(false),
            .udp_port = station_.port,
            .native_xdp = static_cast<uint8_t>(site_->steering->is_native()),
            .own_program = static_cast<uint8_t>(site_->steering->is_own()),
            .busy_polling =
                static_cast<uint8_t>(std::ranges::any_of(poll_set_, is_busy_polling, &pollfd::fd))};
}

Error Port::explain(int result) const
{
    return {-result, "{}: {}", site_->nic.named.label,
            result == -EMSGSIZE ? "a payload is over the MTU; wirelat_get_info() gives the limit"
                                : "the interface is gone; open a new port when it is back"};
}

uint64_t Port::overflowed() const
{
    uint64_t total = 0;
    for (const auto& queue : queues_)
        total += queue->overflowed();
    return total;
}

wirelat_stats Port::stats() const
{
    wirelat_stats stats = stats_;
    stats.overflowed = overflowed();
    return stats;
}

} // namespace wirelat
