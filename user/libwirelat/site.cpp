// SPDX-License-Identifier: MIT
#include "user/libwirelat/site.hpp"

#include "user/system/device.hpp"
#include "user/system/libbpf_log.hpp"
#include "user/system/route.hpp"

#include <bpf/btf.h>

#include <algorithm>

namespace wirelat {
namespace {

/// For sending, and for packets that the program holds.
constexpr uint32_t spare_frames = 2 * tx_ring_size;

/// What a frame holds beyond the MTU. A reply may fill the MTU although a request's IPv4 options
/// pushed its payload further up the frame.
constexpr uint32_t frame_overhead =
    Umem::headroom + WL_MAX_L2_HEADER + WL_IPV4_MAX_HEADER - sizeof(wl_ipv4_header);

FrameShape shape_for(uint32_t mtu, bool wants_jumbo)
{
    constexpr uint32_t small = 2048;
    constexpr uint32_t page = 4096;
    constexpr uint32_t jumbo = 16384;
    if (mtu + frame_overhead <= small)
        return {.frame = small, .chunk = small};
    if (mtu + frame_overhead <= page || !wants_jumbo || !kernel_has_multi_buffer())
        return {.frame = page, .chunk = page};
    return {.frame = jumbo, .chunk = page};
}

std::vector<Socket> reserve_ports(const PortPlan& plan, const Nic& nic)
{
    if (plan.is_raw() || plan.role == Role::doors)
        return {};
    auto sockets = Socket::on_ports(nic.named, plan.udp_port, plan.port_count);
    if (plan.group)
        sockets[0].join(*plan.group);
    return sockets;
}

/// Read here and not by CO-RE, so that every other role works on a kernel without BTF.
uint32_t find_cookie_offset()
{
    const LibbpfLog quiet;
    const Owned<btf, btf__free> types(btf__load_vmlinux_btf());
    const int id = types ? btf__find_by_name_kind(types.get(), "sock_common", BTF_KIND_STRUCT) : -1;
    if (id < 0)
        throw Error(EOPNOTSUPP, "this kernel has no BTF; boot one with CONFIG_DEBUG_INFO_BTF");

    const btf_type* socket = btf__type_by_id(types.get(), id);
    for (uint32_t member = 0; member < btf_vlen(socket); member++) {
        const std::string_view name =
            btf__name_by_offset(types.get(), btf_members(socket)[member].name_off);
        if (name == "skc_cookie")
            return btf_member_bit_offset(socket, member) / 8;
    }
    throw Error(EOPNOTSUPP, "this kernel's sockets have a shape that wirelat does not know; "
                            "use a newer wirelat");
}

std::unique_ptr<Steering> attach(const Site& site)
{
    // A veth passes on what native XDP sends back only if its peer has a program too.
    const bool generic = site.plan.role == Role::reflector && site.nic.device.kind == "veth";
    return std::make_unique<Steering>(
        site.nic.device, Attachment{.generic = generic, .multi_buffer = site.shape.is_split()});
}

} // namespace

Site::Site(PortPlan wanted, Nic usable)
    : plan(std::move(wanted)), nic(std::move(usable)), reservations(reserve_ports(plan, nic)),
      station{.mac = nic.named.mac,
              .tags = nic.tags,
              .addresses = nic.addresses,
              .port = reservations.empty() ? uint16_t{0} : reservations[0].port(),
              .group_hops = plan.group_hops,
              .accepts_unfinished_checksums = nic.device.kind == "veth",
              .accepts_own_source = plan.stand_in.has_value()},
      shape(shape_for(nic.device.mtu, plan.jumbo)),
      mtu(std::min(nic.named.mtu, shape.frame - frame_overhead)),
      // Even with our ring full and this process stopped, the NIC has frames for other traffic.
      stock(nic.details.rx_descriptors + plan.rx_ring_size() + 2 * refill_batch),
      cookie_offset_(plan.role == Role::doors ? find_cookie_offset() : 0)
{
    steering = attach(*this);
}

uint32_t Site::frames_a_thread() const
{
    const uint32_t queues = (nic.details.rx_queues + plan.threads - 1) / plan.threads;
    const size_t least = (size_t{queues} * stock + spare_frames) * shape.frame;
    if (plan.memory.size != 0 && plan.memory.size < least)
        throw Error(EINVAL, "{}: its rings need a region of at least {}KiB", nic.named.label,
                    least / 1024);
    const size_t most =
        size_t{1} * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2 / plan.threads;
    if (std::max(plan.memory.size, least) > most)
        throw Error(ENOMEM,
                    "{}: its frames would lock more than half of the host's memory; use a smaller "
                    "region or ring, or fewer queues",
                    nic.named.label);
    return std::max(plan.memory.size, least) / shape.frame;
}

Umem Site::take_frames()
{
    const uint32_t frames = frames_a_thread();
    if (!region_ || !plan.memory.shared) {
        const Placement wish{.huge = plan.memory.huge_pages,
                             .node =
                                 plan.memory.near_nic ? numa_node_of(nic.details) : std::nullopt};
        const size_t size = size_t{frames} * shape.frame * (plan.memory.shared ? plan.threads : 1);
        region_ = std::make_shared<Region>(map_pages(size, wish), shape.chunk, stock);
        frames_taken_ = 0;
    }
    return {region_, shape, std::exchange(frames_taken_, frames_taken_ + frames), frames,
            plan.memory.order};
}

RingsPlan Site::rings_plan(uint32_t thread) const
{
    return {.first_queue = thread,
            .stride = plan.threads,
            .queue_count = nic.details.rx_queues,
            .ring = plan.rx_ring_size(),
            .stock = stock,
            .bind_flags = bind_flags(),
            .busy_poll = plan.wait == WIRELAT_WAIT_BUSY_POLL};
}

uint16_t Site::bind_flags() const
{
    if (plan.mode == WIRELAT_MODE_ZERO_COPY && !steering->is_native())
        throw Error(EOPNOTSUPP,
                    "{}: zero-copy needs native XDP, which is not in use; allow copy mode",
                    nic.device.label);

    uint16_t flags = plan.need_wakeup ? XDP_USE_NEED_WAKEUP : 0;
    if (shape.is_split())
        flags |= bind_multi_buffer;
    if (plan.mode == WIRELAT_MODE_ZERO_COPY)
        flags |= XDP_ZEROCOPY;
    else if (plan.mode == WIRELAT_MODE_COPY || !steering->is_native())
        flags |= XDP_COPY;
    return flags;
}

void Site::write_claim(std::span<const int> sockets) const
{
    wl_claim claim{.cookie_offset = cookie_offset_,
                   .first_port = station.port,
                   .port_count = static_cast<uint16_t>(reservations.size()),
                   .max_frame = static_cast<uint16_t>(mtu + station.link_header_size()),
                   .group = plan.group.value_or(Address{})};
    claim.flags = (plan.role == Role::reflector ? WL_CLAIM_REFLECT : 0) |
                  (plan.role == Role::transit ? WL_CLAIM_TRANSIT : 0) |
                  (plan.role == Role::doors ? WL_CLAIM_DOORS : 0) |
                  (station.accepts_unfinished_checksums ? WL_CLAIM_UNFINISHED_CHECKSUMS : 0);
    std::ranges::copy(station.mac, claim.mac);
    for (const Address& address :
         std::span(station.addresses.own)
             .first(std::min<size_t>(station.addresses.own.size(), WL_MAX_ADDRESSES)))
        claim.addresses[claim.address_count++] = address;
    for (const Address& address : station.addresses.broadcast)
        claim.broadcasts[claim.broadcast_count++] = address;
    for (const VlanTag& tag : station.tags)
        claim.vlan = wl_vlan_push(claim.vlan, tag.id);
    steering->claim(claim, sockets);
}

void Site::claim(std::span<const int> sockets)
{
    // While we waited for the queues, their last user may have taken its program away.
    if (!steering->is_attached())
        steering = attach(*this);
    write_claim(sockets);

    // Many drivers renegotiate the link when they take an XDP program or a UMEM.
    if (!await_carrier(nic.device))
        require_link(find_interface(nic.device.index));
}

wirelat_path Site::resolve(const Address& remote, uint16_t port) const
{
    const bool to_group = is_multicast(remote);
    const Route route = to_group ? Route{.source = find_group_source(nic.named, remote)}
                                 : find_route(nic.named, remote);
    if (std::ranges::find(station.addresses.own, route.source) == station.addresses.own.end())
        throw Error(EADDRNOTAVAIL,
                    "{}: the route to {} uses {}, which was not this interface's address when the "
                    "port opened; add it there, or set the route's `src`",
                    nic.named.label, to_text(remote), to_text(route.source));
    const Mac mac = to_group ? group_mac(remote) : resolve_neighbour(nic.named, route.next_hop);
    return make_path(route.source, remote, mac.data(), port);
}

} // namespace wirelat
