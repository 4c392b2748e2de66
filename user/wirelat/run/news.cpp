// SPDX-License-Identifier: MIT
// How the keeper follows the kernel's changes.
#include "user/wirelat/run/keeper.hpp"

#include <linux/neighbour.h>

namespace wirelat {

Lease* Keeper::claimed_lease()
{
    return now_.lease && now_.lease->is_claimed() ? &*now_.lease : nullptr;
}

void Keeper::hear_routing_news()
{
    std::vector<Address> neighbours;
    bool has_changed = false;
    const bool is_whole = routing_news_.read([&](uint16_t type, std::span<const uint8_t> payload) {
        // Each begins with a family, and a link's and a neighbour's go on to an interface.
        ndmsg header{};
        static_assert(offsetof(ndmsg, ndm_ifindex) == offsetof(ifinfomsg, ifi_index));
        std::memcpy(&header, payload.data(), std::min(payload.size(), sizeof header));
        const bool is_ours = std::cmp_equal(header.ndm_ifindex, now_.interface.index);

        if (type == RTM_NEWNEIGH || type == RTM_DELNEIGH) {
            const auto address = Attributes(payload.subspan(sizeof header)).bytes(NDA_DST);
            if (is_ours && (header.ndm_family == AF_INET || header.ndm_family == AF_INET6))
                neighbours.push_back(address_from_bytes(address.data(), address.size()));
        } else if (type != RTM_GETNEIGH) {
            // Even another link's going down takes IPv4 routes away, without news of them.
            has_changed = true;
        }
    });

    Lease* lease = claimed_lease();
    if (has_changed || !is_whole) {
        if (lease != nullptr)
            lease->end_epoch();
        read_interface();
    } else if (lease != nullptr) {
        for (const Address& neighbour : neighbours)
            paths_.follow_neighbour(neighbour, lease->epoch());
    }
}

void Keeper::read_interface()
{
    const std::string old_name = now_.interface.name;
    try {
        now_.interface = find_interface(now_.interface.index);
        now_.addresses = list_addresses(now_.interface).own;
    } catch (const Error& error) {
        // Any other failure is a dump that a change interrupted, and news of that will follow.
        now_.is_interface_gone = error.code() == ENODEV;
    }

    const auto first = std::ranges::find_if(now_.addresses, is_ipv4);
    preload::store(bulletin_->sole_ipv4,
                   std::ranges::count_if(now_.addresses, is_ipv4) == 1 ? first->word[3] : 0);
    site_.station.mac = now_.interface.mac;
    site_.station.addresses.own = now_.addresses;
    if (claimed_lease() != nullptr)
        site_.write_claim();

    // Rules may name it.
    if (now_.interface.name != old_name)
        read_firewall();
    admissions_.reconsider();
}

void Keeper::read_firewall()
{
    const auto ignore = [](uint16_t, std::span<const uint8_t>) {};
    firewall_news_.read(ignore);
    ipsec_news_.read(ignore);

    if (!options_.ignores_firewall)
        now_.firewall = Firewall(now_.interface);
    now_.has_ipsec_policy = has_ipsec_policy();
    admissions_.reconsider();
}

} // namespace wirelat
