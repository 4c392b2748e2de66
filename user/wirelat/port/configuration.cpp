// SPDX-License-Identifier: MIT
#include "user/wirelat/port/configuration.hpp"

#include "user/system/error.hpp"

#include <net/if.h>

namespace wirelat {
namespace {

auto keep(const Attributes& attributes, std::initializer_list<uint16_t> types)
{
    std::map<uint16_t, std::vector<uint8_t>> kept;
    for (const uint16_t type : types)
        if (const auto bytes = attributes.bytes(type); !bytes.empty())
            kept[type].assign(bytes.begin(), bytes.end());
    return kept;
}

template <typename Header>
NetlinkRequest creation(uint16_t type, const Header& header,
                        const std::map<uint16_t, std::vector<uint8_t>>& attributes)
{
    NetlinkRequest request(type, NLM_F_CREATE, header);
    for (const auto& [attribute, bytes] : attributes)
        request.add(attribute, bytes);
    return request;
}

} // namespace

Configuration::Configuration(Interface interface) : old_(std::move(interface))
{
    const auto read_address = [&](const void* raw, const Attributes& attributes) {
        const auto& header = *static_cast<const ifaddrmsg*>(raw);
        if (header.ifa_index == old_.index)
            addresses_.push_back(
                {header, keep(attributes, {IFA_LOCAL, IFA_ADDRESS, IFA_BROADCAST, IFA_CACHEINFO,
                                           IFA_FLAGS, IFA_LABEL, IFA_RT_PRIORITY})});
    };
    const auto read_route = [&](const void* raw, const Attributes& attributes) {
        rtmsg header = *static_cast<const rtmsg*>(raw);
        header.rtm_flags &= RTNH_F_ONLINK;
        // The kernel makes its own routes again.
        if (attributes.value<uint32_t>(RTA_OIF) == old_.index &&
            header.rtm_protocol != RTPROT_KERNEL && header.rtm_protocol != RTPROT_RA)
            routes_.push_back(
                {header, keep(attributes, {RTA_DST, RTA_SRC, RTA_GATEWAY, RTA_VIA, RTA_PRIORITY,
                                           RTA_PREFSRC, RTA_METRICS, RTA_TABLE, RTA_ENCAP_TYPE,
                                           RTA_ENCAP, RTA_FLOW, RTA_PREF})});
    };
    int refusal = NetlinkRequest(RTM_GETADDR, NLM_F_DUMP, ifaddrmsg{}).send(read_address);
    if (refusal == 0)
        refusal = NetlinkRequest(RTM_GETROUTE, NLM_F_DUMP, rtmsg{}).send(read_route);
    if (refusal != 0)
        throw Error(refusal, "{}: cannot list its addresses and routes: {}", old_.label,
                    error_text(refusal));
}

void Configuration::apply_to(const Interface& successor) const
{
    const auto attempt = [&](NetlinkRequest request, const char* what) {
        if (const int refusal = request.send(); refusal != 0 && refusal != EEXIST)
            fmt::print(stderr, "wirelat: {}: cannot restore {}: {}; set it with `ip`\n", old_.label,
                       what, error_text(refusal));
    };
    const auto change = [&](unsigned flags = 0) {
        const ifinfomsg header{.ifi_index = static_cast<int>(successor.index),
                               .ifi_flags = flags,
                               .ifi_change = flags};
        return NetlinkRequest(RTM_SETLINK, 0, header);
    };

    if (successor.name != old_.name)
        attempt(change().add(IFLA_IFNAME, old_.name), "its name");
    if (successor.mac != old_.mac)
        attempt(change().add(IFLA_ADDRESS, old_.mac), "its MAC address");
    attempt(change().add(IFLA_MTU, old_.mtu), "its MTU");
    if (old_.master_index != 0)
        attempt(change().add(IFLA_MASTER, old_.master_index), "its bridge or bond");
    if (old_.up)
        attempt(change(IFF_UP), "its state");

    for (auto [header, attributes] : addresses_) {
        header.ifa_index = successor.index;
        attempt(creation(RTM_NEWADDR, header, attributes), "an address");
    }
    // A gateway may be reachable only by one of the direct routes.
    for (const bool by_gateway : {false, true})
        for (const auto& [header, attributes] : routes_)
            if (by_gateway == (attributes.contains(RTA_GATEWAY) || attributes.contains(RTA_VIA)))
                attempt(creation(RTM_NEWROUTE, header, attributes).add(RTA_OIF, successor.index),
                        "a route");
}

} // namespace wirelat
