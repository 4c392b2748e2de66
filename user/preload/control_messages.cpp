// SPDX-License-Identifier: MIT
#include "user/preload/control_messages.hpp"

#include "user/libwirelat/frame.hpp"

namespace wirelat::preload {
namespace {

class Writer {
public:
    explicit Writer(msghdr& message) : message_(message), room_(message.msg_controllen)
    {
        message.msg_controllen = 0;
    }

    template <typename Value>
    void put(int level, int type, const Value& value)
    {
        const size_t left = room_ - message_.msg_controllen;
        if (message_.msg_control == nullptr || left < CMSG_LEN(sizeof value))
            message_.msg_flags |= MSG_CTRUNC;
        if (message_.msg_control == nullptr || left < sizeof(cmsghdr))
            return;

        const cmsghdr header{.cmsg_len = std::min(left, CMSG_LEN(sizeof value)),
                             .cmsg_level = level,
                             .cmsg_type = type};
        char* at = static_cast<char*>(message_.msg_control) + message_.msg_controllen;
        std::memcpy(at, &header, sizeof header);
        std::memcpy(at + sizeof header, &value, header.cmsg_len - sizeof header);
        message_.msg_controllen += std::min(left, CMSG_SPACE(sizeof value));
    }

private:
    msghdr& message_;
    size_t room_;
};

void put_time(Writer& writer, int type, Nanos arrival)
{
    // Like the kernel, give the present time for one that came before stamps were asked for.
    const timespec time = to_timespec(now(CLOCK_REALTIME) - (arrival == 0 ? 0 : now() - arrival));
    if (type == SCM_TIMESTAMPNS)
        writer.put(SOL_SOCKET, type, time);
    else
        writer.put(SOL_SOCKET, type, timeval{time.tv_sec, time.tv_nsec / microsecond});
}

template <typename Header>
Header header_of(const Datagram& datagram)
{
    Header header{};
    std::memcpy(&header, datagram.ip_packet().data(), sizeof header);
    return header;
}

/// False unless the message holds exactly one `Value`.
template <typename Value>
bool read_only(const msghdr& message, int level, int type, Value& value)
{
    cmsghdr header{};
    if (message.msg_controllen < CMSG_LEN(sizeof value) ||
        message.msg_controllen > CMSG_SPACE(sizeof value))
        return false;
    std::memcpy(&header, message.msg_control, sizeof header);
    std::memcpy(&value, static_cast<const char*>(message.msg_control) + sizeof header,
                sizeof value);
    return header.cmsg_len == CMSG_LEN(sizeof value) && header.cmsg_level == level &&
           header.cmsg_type == type;
}

} // namespace

void write_control_messages(msghdr& message, const Traits& traits, const Datagram& datagram,
                            uint32_t ifindex, uint32_t sole_ipv4)
{
    Writer writer(message);
    if (traits.timestamp_type != 0)
        put_time(writer, traits.timestamp_type, datagram.arrival);

    const Address destination = to_address(datagram.packet.path.local_address);
    if (traits.ipv6.reports_destination) {
        in6_pktinfo info{.ipi6_ifindex = ifindex};
        std::memcpy(&info.ipi6_addr, &destination, sizeof destination);
        writer.put(IPPROTO_IPV6, IPV6_PKTINFO, info);
    }

    if (datagram.is_ipv4()) {
        const auto ip = header_of<wl_ipv4_header>(datagram);
        if (traits.ipv4.reports_destination)
            writer.put(IPPROTO_IP, IP_PKTINFO,
                       in_pktinfo{static_cast<int>(ifindex),
                                  {is_multicast(destination) ? sole_ipv4 : ip.destination},
                                  {ip.destination}});
        if (traits.ipv4.reports_hops)
            writer.put(IPPROTO_IP, IP_TTL, int{ip.ttl});
        if (traits.ipv4.reports_class)
            writer.put(IPPROTO_IP, IP_TOS, uint8_t{ip.tos});
    } else {
        const auto ip = header_of<wl_ipv6_header>(datagram);
        if (traits.ipv6.reports_hops)
            writer.put(IPPROTO_IPV6, IPV6_HOPLIMIT, int{ip.hop_limit});
        if (traits.ipv6.reports_class)
            writer.put(IPPROTO_IPV6, IPV6_TCLASS,
                       static_cast<int>(ntohl(ip.version_and_flow) >> WL_IPV6_CLASS_SHIFT & 0xff));
    }
}

bool read_control_messages(const msghdr& message, RouteQuery& query)
{
    if (message.msg_controllen == 0)
        return true;
    if (message.msg_control == nullptr)
        return false;

    Address source{};
    uint32_t ifindex = 0;
    if (is_ipv4(query.destination)) {
        in_pktinfo info{};
        if (!read_only(message, IPPROTO_IP, IP_PKTINFO, info))
            return false;
        wl_address_from_ipv4(&source, info.ipi_spec_dst.s_addr);
        ifindex = info.ipi_ifindex;

        // For IPv4, a wildcard even overrides the address that the socket is bound to.
        query.source = {};
    } else {
        in6_pktinfo info{};
        if (!read_only(message, IPPROTO_IPV6, IPV6_PKTINFO, info))
            return false;
        std::memcpy(&source, &info.ipi6_addr, sizeof source);
        ifindex = info.ipi6_ifindex;
    }

    if (ifindex != 0 && query.ifindex != 0 && ifindex != query.ifindex)
        return false;
    query.ifindex |= ifindex;
    if (!is_wildcard(source))
        query.source = source;
    return true;
}

} // namespace wirelat::preload
