// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/umem.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

// From <linux/if_xdp.h>, which Debian 12's headers predate.
constexpr uint16_t bind_multi_buffer = 1 << 4;
constexpr uint32_t descriptor_continues = 1;
constexpr int option_send_budget = 9;

/// Whether one frame may take several descriptors, as it may from Linux 6.6.
bool kernel_has_multi_buffer();

/// Where libxdp is to set up a socket's rings. It keeps pointers to them.
struct XskRings {
    xsk_ring_cons* rx;
    uint32_t rx_size;
    xsk_ring_prod* tx;
    xsk_ring_prod* fill;
    xsk_ring_cons* completion;
};

using XskSocket = Owned<xsk_socket, xsk_socket__delete>;

/// `bind_flags` count for a region's first socket, and the others follow it.
XskSocket bind_xsk(Region& region, const Interface& device, uint32_t queue, const XskRings& rings,
                   uint16_t bind_flags);

} // namespace wirelat
