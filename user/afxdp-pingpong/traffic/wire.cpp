// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/traffic/wire.hpp"

#include "user/system/error.hpp"

namespace wirelat {

Wire::Wire(const Interface& interface, Carrier carrier, double line_bits)
    : carrier_(carrier), link_header_(ETH_HLEN + (interface.vlan ? sizeof(wl_vlan_header) : 0)),
      mtu_(std::max<uint32_t>(interface.mtu, WL_MAX_HEADERS)), line_bits_(line_bits)
{
}

double Wire::mean_bytes(uint32_t least, uint32_t most, bool ipv4) const
{
    double total = 0;
    for (uint32_t length = least; length <= most; length++)
        total += bytes(length, ipv4);
    return total / (most - least + 1);
}

double Wire::per_second(const Rate& rate, double mean_bytes) const
{
    if (rate.unit == Rate::Of::line && line_bits_ == 0)
        throw Error(EINVAL, "the link's speed is unknown; give the rate as in 100k or 1Gbit");

    const double bits = rate.unit == Rate::Of::line ? rate.value * line_bits_ : rate.value;
    const double messages = rate.unit == Rate::Of::messages ? rate.value : bits / (8 * mean_bytes);
    constexpr double slowest = 1e-3;
    constexpr double fastest = 1e9;
    if (messages < slowest || messages > fastest)
        throw Error(ERANGE, "that is {:g} messages a second; give a rate from {:g} to {:g}",
                    messages, slowest, fastest);
    return messages;
}

} // namespace wirelat
