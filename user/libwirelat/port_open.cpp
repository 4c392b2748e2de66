// SPDX-License-Identifier: MIT
// Opening a port, describing it and closing it.
#include "user/libwirelat/port.hpp"

#include "user/libwirelat/spin_time.hpp"

namespace wirelat {

std::vector<std::unique_ptr<Port>> Port::open(const PortPlan& plan)
{
    std::vector<std::unique_ptr<Port>> ports(plan.threads);
    const auto site = std::make_shared<Site>(plan, find_usable_nic(plan));
    for (uint32_t thread = 0; thread < plan.threads; thread++)
        ports[thread] = std::make_unique<Port>(site, thread);

    std::vector<int> sockets(site->nic.details.rx_queues);
    for (uint32_t queue = 0; queue < sockets.size(); queue++)
        sockets[queue] = ports[queue % plan.threads]->poll_set()[queue / plan.threads].fd;
    site->claim(sockets);

    // A queue that was filled after its bind has no buffers, for anyone, until its driver is woken.
    for (const auto& port : ports)
        port->tidy();
    return ports;
}

Port::Port(const std::shared_ptr<Site>& site, uint32_t thread)
    : station_(site->station), stamps_(site->nic.device.index), mtu_(site->mtu),
      rings_(site->take_frames(), site->nic.device, site->rings_plan(thread)), site_(site),
      waiter_(spin_time_for(site->plan.wait)), raw_(site->plan.is_raw())
{
    stamps_.describe(rings_, site->has_our_driver());
    stamps_.add_port(station_.port);
    stamps_.speak_for(station_.port, site->plan.udp_port != 0);
}

Port::~Port()
{
    flush();
}

wirelat_info Port::info() const
{
    return {.mode = rings_.is_zero_copy() ? WIRELAT_MODE_ZERO_COPY : WIRELAT_MODE_COPY,
            .queues = site_->nic.details.rx_queues,
            .max_payload_ipv4 = max_payload(true),
            .max_payload_ipv6 = max_payload(false),
            .udp_port = station_.port,
            .native_xdp = static_cast<uint8_t>(site_->steering->is_native()),
            .own_program = static_cast<uint8_t>(site_->steering->is_own()),
            .busy_polling = static_cast<uint8_t>(
                std::ranges::any_of(poll_set(), is_busy_polling, &pollfd::fd))};
}

Error Port::explain(int result) const
{
    return {-result, "{}: {}", site_->nic.named.label,
            result == -EMSGSIZE ? "a payload is over the MTU; wirelat_get_info() gives the limit"
                                : "the interface is gone; open a new port when it is back"};
}

wirelat_stats Port::stats() const
{
    wirelat_stats stats = stats_;
    stats.overflowed = overflowed();
    return stats;
}

} // namespace wirelat
