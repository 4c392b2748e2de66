// SPDX-License-Identifier: MIT
#include "user/system/interface.hpp"

#include "user/system/clock.hpp"
#include "user/system/handles.hpp"
#include "user/system/netlink.hpp"
#include "user/system/text.hpp"

#include <linux/ethtool.h>
#include <linux/neighbour.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

namespace wirelat {
namespace {

Interface read_interface(const ifinfomsg& header, const Attributes& attributes)
{
    const Attributes link_info = attributes.nested(IFLA_LINKINFO);
    Interface interface{
        .name = attributes.text(IFLA_IFNAME),
        .label = printable(attributes.text(IFLA_IFNAME)),
        .index = static_cast<uint32_t>(header.ifi_index),
        .mtu = attributes.value<uint32_t>(IFLA_MTU),
        .mac = attributes.value<Mac>(IFLA_ADDRESS),
        .ethernet = header.ifi_type == ARPHRD_ETHER,
        .up = (header.ifi_flags & IFF_UP) != 0,
        .carrier = attributes.value<uint8_t>(IFLA_CARRIER) != 0,
        .kind = link_info.text(IFLA_INFO_KIND),
    };
    if (interface.kind == "vlan") {
        const Attributes vlan = link_info.nested(IFLA_INFO_DATA);
        interface.vlan = VlanTag{.protocol = ntohs(vlan.value<uint16_t>(IFLA_VLAN_PROTOCOL)),
                                 .id = vlan.value<uint16_t>(IFLA_VLAN_ID)};
    }
    if (attributes.bytes(IFLA_LINK_NETNSID).empty())
        interface.lower_index = attributes.value<uint32_t>(IFLA_LINK);
    interface.master_index = attributes.value<uint32_t>(IFLA_MASTER);

    const auto stats = attributes.value<rtnl_link_stats64>(IFLA_STATS64);
    interface.drops = {.rx_nic = stats.rx_missed_errors + stats.rx_errors,
                       .tx = stats.tx_dropped + stats.tx_errors};

    const Attributes xdp = attributes.nested(IFLA_XDP);
    for (const auto& [mode, type] : {std::pair{"native", IFLA_XDP_DRV_PROG_ID},
                                     {"generic", IFLA_XDP_SKB_PROG_ID},
                                     {"offloaded", IFLA_XDP_HW_PROG_ID}})
        if (const auto id = xdp.value<uint32_t>(type))
            interface.xdp_programs[mode] = id;
    return interface;
}

} // namespace

bool ask_ethtool(const Interface& interface, void* command)
{
    const Descriptor socket(
        check(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
    ifreq request{};
    interface.name.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_data = static_cast<char*>(command);
    return ioctl(socket.get(), SIOCETHTOOL, &request) >= 0;
}

Interface find_interface(std::string_view name)
{
    const uint32_t index = if_nametoindex(std::string(trim(name)).c_str());
    if (index == 0)
        throw Error(ENODEV, "{}: no such interface in this network namespace; `ip link` lists them",
                    printable(name));
    return find_interface(index);
}

Interface find_interface(uint32_t index)
{
    Interface interface;
    const int refusal =
        NetlinkRequest(RTM_GETLINK, 0, ifinfomsg{.ifi_index = static_cast<int>(index)})
            .send([&](const void* header, const Attributes& attributes) {
                interface = read_interface(*static_cast<const ifinfomsg*>(header), attributes);
            });
    if (refusal != 0)
        throw Error(refusal, "cannot look up interface {}: {}", index, error_text(refusal));
    return interface;
}

std::vector<Interface> list_interfaces()
{
    std::vector<Interface> interfaces;
    const auto read = [&](const void* header, const Attributes& attributes) {
        interfaces.push_back(read_interface(*static_cast<const ifinfomsg*>(header), attributes));
    };
    if (const int refusal = NetlinkRequest(RTM_GETLINK, NLM_F_DUMP, ifinfomsg{}).send(read))
        throw Error(refusal, "cannot list the interfaces: {}", error_text(refusal));
    return interfaces;
}

Interface nic_beneath(Interface interface)
{
    while (interface.vlan && interface.lower_index != 0)
        interface = find_interface(interface.lower_index);
    return interface;
}

void set_up(const Interface& interface, bool up)
{
    const ifinfomsg header{.ifi_index = static_cast<int>(interface.index),
                           .ifi_flags = up ? unsigned{IFF_UP} : 0,
                           .ifi_change = IFF_UP};
    if (const int refusal = NetlinkRequest(RTM_SETLINK, 0, header).send())
        throw Error(refusal, "{}: cannot set it {}: {}; see `dmesg`", interface.label,
                    up ? "up" : "down", error_text(refusal));
}

bool await_carrier(const Interface& interface)
{
    return wait_until(10 * second, [&] { return find_interface(interface.index).carrier; });
}

void require_link(const Interface& interface)
{
    if (!interface.up)
        throw Error(ENETDOWN, "{0}: the link is down; bring it up with `ip link set {0} up`",
                    interface.label);
    if (!interface.carrier)
        throw Error(ENETDOWN,
                    "{}: the link is down (no carrier); check the cable and the other end",
                    interface.label);
}

InterfaceAddresses list_addresses(const Interface& interface)
{
    InterfaceAddresses addresses;
    const auto read = [&](const void* raw_header, const Attributes& attributes) {
        const auto& header = *static_cast<const ifaddrmsg*>(raw_header);
        if (header.ifa_index != interface.index ||
            (header.ifa_family != AF_INET && header.ifa_family != AF_INET6))
            return;

        // Where there is an IFA_LOCAL, IFA_ADDRESS may be the other end of a link.
        auto bytes = attributes.bytes(IFA_LOCAL);
        if (bytes.empty())
            bytes = attributes.bytes(IFA_ADDRESS);
        Address address = address_from_bytes(bytes.data(), bytes.size());
        addresses.own.push_back(address);

        const auto add_broadcast = [&list = addresses.broadcast](const Address& broadcast) {
            if (std::ranges::find(list, broadcast) == list.end())
                list.push_back(broadcast);
        };
        constexpr unsigned longest_prefix_with_broadcast = 30;
        if (is_ipv4(address) && header.ifa_prefixlen <= longest_prefix_with_broadcast) {
            address.word[3] |= htonl(UINT32_MAX >> header.ifa_prefixlen);
            add_broadcast(address);
        }
        if (bytes = attributes.bytes(IFA_BROADCAST); !bytes.empty())
            add_broadcast(address_from_bytes(bytes.data(), bytes.size()));
    };
    if (const int refusal = NetlinkRequest(RTM_GETADDR, NLM_F_DUMP, ifaddrmsg{}).send(read))
        throw Error(refusal, "{}: cannot list addresses: {}", interface.label, error_text(refusal));
    return addresses;
}

bool has_further_macs(const Interface& interface)
{
    bool found = false;
    const auto read = [&](const void* header, const Attributes& attributes) {
        const auto mac = attributes.value<Mac>(NDA_LLADDR);
        found = found ||
                (std::cmp_equal(static_cast<const ndmsg*>(header)->ndm_ifindex, interface.index) &&
                 (mac[0] & 1) == 0 && mac != interface.mac);
    };
    return NetlinkRequest(RTM_GETNEIGH, NLM_F_DUMP, ndmsg{.ndm_family = AF_BRIDGE}).send(read) ==
               0 &&
           found;
}

NicDetails query_nic(const Interface& interface)
{
    NicDetails details;
    if (ethtool_drvinfo info{.cmd = ETHTOOL_GDRVINFO}; ask_ethtool(interface, &info)) {
        details.driver = info.driver;
        details.bus = std::string_view(info.bus_info) == "N/A" ? "" : info.bus_info;
    }
    if (ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS}; ask_ethtool(interface, &channels)) {
        details.rx_queues = std::max(1U, channels.combined_count + channels.rx_count);
        details.tx_queues = std::max(1U, channels.combined_count + channels.tx_count);
        details.combines_queues = channels.max_combined != 0;
        details.most_queues = std::max(channels.max_combined, channels.max_rx);
    }
    if (ethtool_ringparam rings{.cmd = ETHTOOL_GRINGPARAM}; ask_ethtool(interface, &rings)) {
        details.rx_descriptors = rings.rx_pending;
        details.most_rx_descriptors = rings.rx_max_pending;
    }
    return details;
}

std::optional<XdpSupport> query_xdp_support(const Interface& interface)
{
    // From <linux/netdev.h>, which Debian 12's headers predate.
    constexpr uint8_t dev_get = 1;
    constexpr uint16_t dev_ifindex = 1;
    constexpr uint16_t dev_xdp_features = 3;
    constexpr uint64_t basic = 1;
    constexpr uint64_t zero_copy = 8;

    std::optional<XdpSupport> support;
    const auto read = [&](const void*, const Attributes& attributes) {
        const auto features = attributes.value<uint64_t>(dev_xdp_features);
        support = {.native = (features & basic) != 0, .zero_copy = (features & zero_copy) != 0};
    };
    auto request = NetlinkRequest::generic("netdev", dev_get);
    if (request && request->add(dev_ifindex, interface.index).send(read) == 0)
        return support;
    if (query_nic(interface).driver == our_driver)
        return XdpSupport{.native = true, .zero_copy = true};
    return std::nullopt;
}

} // namespace wirelat
