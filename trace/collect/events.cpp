// SPDX-License-Identifier: MIT
#include "trace/collect/events.hpp"

#include "user/system/files.hpp"

#include <algorithm>
#include <ranges>

namespace wirelat {

const std::string& ProcessNames::operator()(uint32_t pid)
{
    const auto [name, is_new] = names_.use(pid);
    if (is_new) {
        // Not trimmed, since a name may begin or end with a space.
        name = read_file(fmt::format("/proc/{}/comm", pid)).value_or("");
        if (name.ends_with('\n'))
            name.pop_back();
    }
    return name;
}

void ProcessNames::learn(uint32_t pid, const std::string& name)
{
    if ((*this)(pid).empty())
        names_.use(pid).first = name;
}

Events::Events(const Scope& scope, Probes& probes, Nanos started)
    : scope_(scope), probes_(probes), stamps_(scope, started)
{
    stamps_.search_all_processes();
    publish_library_ports();
}

uint64_t Events::drain(uint32_t one_in)
{
    names.expire(now());
    const size_t known = probes_.backlog.events.size();
    uint64_t traced = probes_.drain();
    uint32_t last_pid = 0;
    for (const wl_event& event : probes_.backlog.events | std::views::drop(known))
        if (event.pid != 0 && event.pid != last_pid)
            names(last_pid = event.pid);

    if (!probes_.greeted.empty()) {
        for (const uint32_t pid : std::exchange(probes_.greeted, {}))
            stamps_.search(pid);
        publish_library_ports();
    }
    for (StampRing& ring : stamps_.rings) {
        const size_t before = ring.backlog.events.size();
        ring.drain(scope_.get());
        for (const wl_event& event : ring.backlog.events | std::views::drop(before))
            traced += wl_samples_digest(event.message.key, one_in) != 0 ? 2 : 0;
        if (!ring.backlog.events.empty())
            names(ring.backlog.events.back().pid);
    }
    return traced;
}

size_t Events::feed(Assembler& assembler, Nanos limit, const std::function<void(Nanos)>& advance)
{
    size_t count = 0;
    for (; count < a_turn; count++) {
        Backlog* backlog = earliest_backlog();
        if (backlog == nullptr || std::cmp_greater(backlog->events[0].time, limit)) {
            advance(limit);
            break;
        }

        const wl_event& event = backlog->events[0];
        advance(as_time(event.time));
        if (std::exchange(backlog->lost_before_last, event.lost) != event.lost)
            assembler.flows.note_loss();
        assembler.feed(event);
        backlog->events.pop_front();
    }
    return count;
}

void Events::forget_closed_ports()
{
    stamps_.forget_closed();
    publish_library_ports();
}

void Events::publish_library_ports()
{
    std::array<uint8_t, WL_PORTS / 8> bits{};
    for (const StampRing& ring : stamps_.rings)
        std::ranges::transform(bits, ring.port_bits(), bits.begin(), std::bit_or{});
    probes_.set_library_ports(bits);
}

Backlog* Events::earliest_backlog()
{
    Backlog* earliest = probes_.backlog.events.empty() ? nullptr : &probes_.backlog;
    for (StampRing& ring : stamps_.rings) {
        const auto& events = ring.backlog.events;
        if (!events.empty() && (earliest == nullptr || events[0].time < earliest->events[0].time))
            earliest = &ring.backlog;
    }
    return earliest;
}

} // namespace wirelat
