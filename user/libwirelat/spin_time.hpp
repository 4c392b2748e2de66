// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

#include <unistd.h>
#include <wirelat.h>

namespace wirelat {

/// How long a way of waiting spins after a packet, before it sleeps.
inline Nanos spin_time_for(wirelat_wait wait)
{
    switch (wait) {
    case WIRELAT_WAIT_AUTO:
        // Enough for any steady exchange. On a single CPU, spinning only delays the packet.
        return sysconf(_SC_NPROCESSORS_ONLN) > 1 ? 200 * millisecond : 0;
    case WIRELAT_WAIT_SLEEP:
        return 0;
    default:
        return never;
    }
}

} // namespace wirelat
