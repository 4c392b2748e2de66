// SPDX-License-Identifier: MIT
// What the kernel knows of a network interface in the caller's namespace.
#pragma once

#include "user/system/address.hpp"

#include <map>
#include <optional>
#include <vector>

namespace wirelat {

struct VlanTag {
    uint16_t protocol; ///< in host order
    uint16_t id;
};

/// What an interface has dropped since it was made.
struct Drops {
    uint64_t rx_nic = 0; ///< damaged, or no room in the NIC
    uint64_t tx = 0;
};

struct Interface {
    std::string name;
    std::string label; ///< the name, safe to print
    uint32_t index = 0;
    uint32_t mtu = 0;
    Mac mac{};
    bool ethernet = false;
    bool up = false;
    bool carrier = false;
    std::string kind; ///< "veth", "vlan" and so on; empty for hardware
    std::optional<VlanTag> vlan;
    uint32_t lower_index = 0;                     ///< 0 if there is none in this namespace
    uint32_t master_index = 0;                    ///< its bridge or bond, or 0
    std::map<std::string, uint32_t> xdp_programs; ///< ids, by "native", "generic" or "offloaded"
    Drops drops;
};

Interface find_interface(std::string_view name);
Interface find_interface(uint32_t index);
std::vector<Interface> list_interfaces();

/// The interface itself, or what its VLANs lie on in this namespace.
Interface nic_beneath(Interface interface);

void set_up(const Interface& interface, bool up);

/// Waits for a link that a driver is renegotiating. False if it does not come back.
bool await_carrier(const Interface& interface);

/// Throws unless the interface is up and has a carrier.
void require_link(const Interface& interface);

struct InterfaceAddresses {
    std::vector<Address> own;
    std::vector<Address> broadcast;
};

InterfaceAddresses list_addresses(const Interface& interface);

/// Whether something, even in another namespace, has had it take frames for a further MAC address.
bool has_further_macs(const Interface& interface);

constexpr std::string_view our_driver = "wirelat_82574";

struct NicDetails {
    std::string driver;
    std::string bus; ///< as in 0000:03:00.0; empty for a virtual interface
    uint32_t rx_queues = 1;
    uint32_t tx_queues = 1;
    uint32_t rx_descriptors = 0; ///< in one hardware ring; 0 if there is none
    uint32_t most_rx_descriptors = 0;
    uint32_t most_queues = 0;
    bool combines_queues = false; ///< RX and TX in pairs
};

NicDetails query_nic(const Interface& interface);

/// Runs one of ethtool's commands. On false, errno says why not.
bool ask_ethtool(const Interface& interface, void* command);

struct XdpSupport {
    bool native;
    bool zero_copy;
};

/// Linux before 6.3 cannot say, so there it is known only of our driver.
std::optional<XdpSupport> query_xdp_support(const Interface& interface);

} // namespace wirelat
