// SPDX-License-Identifier: MIT
#pragma once

#include "bpf/event.h"

#include <cstddef>
#include <cstdint>
#include <deque>

namespace wirelat {

/// One source's events, taken from its ring and waiting their turn among the other sources'.
struct Backlog {
    /// Then the source's ring fills instead, and counts what it drops.
    [[nodiscard]] bool is_full() const { return events.size() >= most_events; }

    static constexpr size_t most_events = 1'000'000;

    std::deque<wl_event> events;
    uint32_t lost_before_last = 0; ///< wl_event::lost of the event last taken out
};

} // namespace wirelat
