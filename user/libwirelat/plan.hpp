// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/address.hpp"

#include <wirelat.h>

#include <optional>

namespace wirelat {

inline const char* mode_name(wirelat_mode mode)
{
    if (mode == WIRELAT_MODE_ZERO_COPY)
        return "zero-copy";
    return mode == WIRELAT_MODE_COPY ? "copy" : "auto";
}

/// The order in which free frames are used.
enum class FrameOrder : uint8_t {
    fixed, ///< the same few again and again, so they stay in the cache
    sequential,
    random,
};

enum class Role : uint8_t {
    datagrams,
    reflector, ///< as datagrams, but the XDP program answers sockperf's requests
    inject,    ///< sends whole frames, and receives nothing
    transit,   ///< sends whole frames, and receives all that are not for this host
    doors,     ///< takes the datagrams of kernel sockets, as bpf/doors.h says
};

struct MemoryPlan {
    size_t size = 0; ///< of one thread's frames; 0 is as few as it needs
    FrameOrder order = FrameOrder::fixed;
    bool shared = false;   ///< one UMEM for all threads
    bool near_nic = false; ///< on the NIC's NUMA node
    bool huge_pages = false;
};

/// What to open on one interface.
struct PortPlan {
    std::string interface;
    uint16_t udp_port = 0;
    wirelat_mode mode = WIRELAT_MODE_AUTO;
    wirelat_wait wait = WIRELAT_WAIT_AUTO;

    Role role = Role::datagrams;
    uint32_t port_count = 1; ///< consecutive UDP ports
    uint32_t threads = 1;    ///< each has a Port, and the queues are dealt out to them
    std::optional<uint32_t> rx_ring;
    bool need_wakeup = true;
    bool jumbo = false; ///< to carry frames longer than a page, at four times the memory
    MemoryPlan memory;
    std::optional<Address> group; ///< to join
    uint8_t group_hops = 1;       ///< the TTL of what is sent to groups

    /// To use in place of the interface's addresses, and to accept as a source.
    std::optional<Address> stand_in;

    [[nodiscard]] uint32_t rx_ring_size() const { return rx_ring.value_or(512); }
    [[nodiscard]] bool is_raw() const { return role == Role::inject || role == Role::transit; }

    /// Whether it asks for something that a kernel socket does not have.
    [[nodiscard]] bool needs_af_xdp() const
    {
        return mode != WIRELAT_MODE_AUTO || is_raw() || stand_in || rx_ring || !need_wakeup ||
               memory.size != 0 || memory.order != FrameOrder::fixed || memory.shared;
    }
};

} // namespace wirelat
