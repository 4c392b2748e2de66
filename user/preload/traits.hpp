// SPDX-License-Identifier: MIT
// A socket's settings. They are read back from the kernel, so they are right whoever set them.
#pragma once

#include "user/system/address.hpp"
#include "user/system/clock.hpp"

#include <optional>

namespace wirelat::preload {

struct Endpoint {
    Address address{};
    uint16_t port = 0;
    uint32_t scope = 0; ///< the interface of a link-local address
};

/// Nothing unless it is a whole sockaddr_in or sockaddr_in6.
std::optional<Endpoint> read_endpoint(const void* name, socklen_t size);

/// What a change to an option means to the fast path.
enum class Effect : uint8_t {
    none,
    timeout,
    headers,    ///< or control messages
    delivery,   ///< it changes what the socket receives
    membership, ///< likewise, and the socket wants multicast
    unsupported,
};

Effect effect_of(int level, int option);

/// What the kernel does not give back of the options that were set.
struct Choices {
    bool sets_ipv4_hops = false;
    bool sets_ipv6_hops = false;
    uint32_t ipv4_group_ifindex = 0;

    void note(int level, int option, const void* value, socklen_t size);
};

/// The options that IPv4 and IPv6 each have.
struct IpTraits {
    uint8_t hops = 0; ///< 0 is the route's
    uint8_t traffic_class = 0;
    uint8_t group_hops = 0;
    bool loops_groups = true;
    uint32_t group_ifindex = 0;
    bool reports_destination = false;
    bool reports_hops = false;
    bool reports_class = false;
};

struct Traits {
    Traits() = default;
    Traits(int fd, int family, const Choices& choices);

    Endpoint local;
    std::optional<Endpoint> peer;
    uint32_t ifindex = 0; ///< that it is bound to
    bool has_ipv4 = true;
    bool has_no_ipv6_hops = false;
    bool may_fragment = false; ///< on the way, over IPv4
    bool hears_errors = false; ///< from ICMP
    int timestamp_type = 0;    ///< SCM_TIMESTAMP, SCM_TIMESTAMPNS or 0
    uint32_t ipv4_group_source = 0;

    bool is_exclusive = false; ///< no other socket can bind where it is bound

    /// Whether XDP would see another socket that binds the port later, as bpf/doorway.h says.
    bool notices_twins = false;

    IpTraits ipv4;
    IpTraits ipv6;
};

/// How long a receive waits: 0, SO_RCVTIMEO or `never`.
Nanos read_receive_timeout(int fd);

} // namespace wirelat::preload
