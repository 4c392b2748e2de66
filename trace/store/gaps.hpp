// SPDX-License-Identifier: MIT
// The reasons for which a recorder misses a datagram. The names are stored in recordings.
#pragma once

#include <array>

namespace wirelat {

struct Reason {
    const char* name;
    const char* meaning;
};

namespace gap {

constexpr Reason lost_events{"lost_events", "events lost because the recorder fell behind"};
constexpr Reason fragmented{"fragmented", "fragmented datagrams"};
constexpr Reason coalesced{"coalesced", "GSO or GRO batches"};
constexpr Reason unreadable{"unreadable", "payloads that the probes could not read"};
constexpr Reason no_send_call{"no_send_call", "left outside a send call, as after ARP"};
constexpr Reason no_arrival{"no_arrival", "read, but not seen to arrive within the filters"};
constexpr Reason never_read{"never_read", "arrived, but not read within the filters"};
constexpr Reason identical{"identical", "read while an identical datagram was also waiting"};

inline constexpr std::array all{lost_events,  fragmented, coalesced,  unreadable,
                                no_send_call, no_arrival, never_read, identical};

} // namespace gap
} // namespace wirelat
