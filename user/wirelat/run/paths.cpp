// SPDX-License-Identifier: MIT
#include "user/wirelat/run/paths.hpp"

#include "user/system/files.hpp"

#include <fmt/core.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <utility>

namespace wirelat {
namespace {

using preload::PathTable;

uint32_t read_setting(const std::string& name)
{
    return std::strtoul(read_value("/proc/sys/net/" + name).value_or("").c_str(), nullptr, 10);
}

} // namespace

Paths::Paths(PathTable& table, const Interface& interface, uint32_t largest_mtu, Ledger& ledger)
    : table_(table), interface_(interface), largest_mtu_(largest_mtu), ledger_(ledger),
      known_(PathTable::size)
{
}

const char* Paths::resolve(Known& known) const
{
    const RouteQuery& query = known.path.query;
    const bool to_group = is_multicast(query.destination);
    const auto route = look_up_route(query);
    if (has_rules_by_socket_)
        return "`ip rule` picks routes by port, protocol or user";
    if (!route || !route->source || !interface_.up || !interface_.carrier)
        return "it has no route, or the link is down";
    if (route->type != (to_group ? RTN_MULTICAST : RTN_UNICAST))
        return "it is this host, or a broadcast";
    if (route->ifindex != interface_.index || route->is_tunnelled)
        return "its route takes another interface, or a tunnel";

    const bool ipv4 = is_ipv4(query.destination);
    const std::string ipv6_folder = "ipv6/conf/" + interface_.name;
    const uint32_t link_mtu = ipv4 ? interface_.mtu : read_setting(ipv6_folder + "/mtu");
    const uint32_t usual_hops =
        read_setting(ipv4 ? "ipv4/ip_default_ttl" : ipv6_folder + "/hop_limit");
    if (link_mtu == 0 || usual_hops == 0)
        return "/proc/sys/net cannot be read";

    known.mtu = std::min({route->mtu != 0 ? route->mtu : link_mtu, interface_.mtu, largest_mtu_});
    known.path.hops = route->hops != 0 ? route->hops : usual_hops;
    known.path.source = *route->source;
    known.path.own_mac = interface_.mac;
    if (!to_group)
        known.neighbour = route->next_hop;
    return nullptr;
}

void Paths::publish(size_t place, const std::optional<Mac>& next_hop)
{
    Known& known = known_[place];
    known.path.next_hop_mac = next_hop.value_or(Mac{});
    known.path.mtu = next_hop ? known.mtu : 0;
    table_.write(place, known.path);
}

const char* Paths::update(size_t place, const RouteQuery& query, uint32_t epoch)
{
    if (std::exchange(rules_epoch_, epoch) != epoch)
        has_rules_by_socket_ = has_rules_by_socket();

    Known& known = known_[place] = {.path = {.query = query, .epoch = epoch}};
    const char* obstacle = resolve(known);
    if (!known.neighbour) {
        publish(place, group_mac(query.destination));
        return obstacle;
    }

    const Neighbour neighbour = look_up_neighbour(interface_, *known.neighbour);
    if (neighbour.is_stale)
        use_neighbour(interface_, *known.neighbour);
    publish(place, neighbour.mac);
    return obstacle;
}

void Paths::add(const RouteQuery& query, uint32_t epoch)
{
    const size_t first = PathTable::first_place(query);
    const std::span ways = std::span(known_).subspan(first, PathTable::ways);
    auto way =
        std::ranges::find_if(ways, [&](const Known& old) { return old.path.query == query; });
    if (way == ways.end())
        way = std::ranges::find_if(ways, [&](const Known& old) { return old.path.epoch != epoch; });
    const size_t place =
        first + (way != ways.end() ? way - ways.begin() : evictions_++ % ways.size());

    const char* obstacle = update(place, query, epoch);
    if (obstacle != nullptr && said_.insert(obstacle).second)
        ledger_.note(obstacle, fmt::format("datagrams to {} go through the kernel: {}",
                                           to_text(query.destination), obstacle));
}

void Paths::follow_neighbour(const Address& neighbour, uint32_t epoch)
{
    std::optional<Neighbour> found;
    for (size_t place = 0; place < known_.size(); place++) {
        if (known_[place].path.epoch != epoch || known_[place].neighbour != neighbour)
            continue;
        if (!found)
            found = look_up_neighbour(interface_, neighbour);
        publish(place, found->mac);
    }
}

void Paths::refresh(uint32_t epoch)
{
    // A few milliseconds' worth. With more in use, they take turns.
    int budget = 128;
    for (size_t looked = 0; looked < known_.size() && budget > 0; looked++) {
        const size_t place = next_to_refresh_++ % known_.size();
        if (known_[place].path.epoch == epoch && table_.take_use(place)) {
            update(place, RouteQuery(known_[place].path.query), epoch);
            budget--;
        }
    }
}

} // namespace wirelat
