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
constexpr Reason probe_skipped{"probe_skipped",
                               "probe runs that the kernel skipped inside an interrupt"};
constexpr Reason evicted{"evicted", "turned away because too many messages were waiting"};
constexpr Reason reordered_fragments{"reordered_fragments",
                                     "datagrams whose last fragment came first"};
constexpr Reason unreadable{"unreadable", "payloads that the probes could not read"};
constexpr Reason no_send_call{"no_send_call",
                              "left without a send call, as after ARP or when forwarded"};
constexpr Reason overlapping_calls{"overlapping_calls",
                                   "io_uring requests that overlapped on one socket"};
constexpr Reason never_queued{"never_queued", "sent, but not seen at a NIC within the filters"};
constexpr Reason no_arrival{"no_arrival", "read, but not seen to arrive within the filters"};
constexpr Reason never_read{"never_read", "arrived, but not read within the filters"};
constexpr Reason identical{"identical", "read while an identical packet was also waiting"};
constexpr Reason drops_unlisted{"drops_unlisted",
                                "dropped by the kernel, past the kinds that are listed"};
constexpr Reason untimed{"untimed", "not timed in the kernel, which missed a step or saw a twin"};
constexpr Reason crowded_out{"crowded_out",
                             "steps that gave way to newer ones in the kernel's tables"};
constexpr Reason slow_unreported{"slow_unreported",
                                 "slow messages that came too fast to be reported"};

inline constexpr std::array all{lost_events, probe_skipped, evicted,           reordered_fragments,
                                unreadable,  no_send_call,  overlapping_calls, never_queued,
                                no_arrival,  never_read,    identical,         drops_unlisted,
                                untimed,     crowded_out,   slow_unreported};

} // namespace gap
} // namespace wirelat
