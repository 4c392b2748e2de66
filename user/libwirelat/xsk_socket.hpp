// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/umem.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

constexpr uint32_t rx_ring_size = 512;
constexpr uint32_t tx_ring_size = 512;

/// Where libxdp is to set up a socket's rings. It keeps pointers to them.
struct XskRings {
    xsk_ring_cons* rx;
    xsk_ring_prod* tx;
    xsk_ring_prod* fill;
    xsk_ring_cons* completion;
};

using XskSocket = Owned<xsk_socket, xsk_socket__delete>;

/// `bind_flags` count for a UMEM's first socket, and the others follow it.
XskSocket bind_xsk(const Umem& umem, const Interface& device, uint32_t queue, const XskRings& rings,
                   uint16_t bind_flags);

} // namespace wirelat
