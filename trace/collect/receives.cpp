// SPDX-License-Identifier: MIT
#include "trace/collect/receives.hpp"

#include "trace/collect/limits.hpp"
#include "trace/store/gaps.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace wirelat {
namespace {

constexpr size_t holes_kept = 256;

/// More than any window, so that another connection's hole is seldom taken for ours.
constexpr uint32_t farthest_hole = 1 << 26;

} // namespace

Receives::Receives(RecordingSink& sink, Flows& flows)
    : sink_(sink), flows_(flows),
      datagrams_(step_horizon, most_waiting,
                 [this](const Arrival&, bool ambiguous) { never_read_ += ambiguous ? 0 : 1; })
{
}

Receives::Name Receives::name_of(const wl_message& packet)
{
    return {{packet.key, uint64_t{packet.flow.netns} << 16 | packet.flow.local_port},
            packet.is_tcp != 0};
}

// A container's socket has another namespace than the NIC, and after NAT another port.
Key<2> Receives::key_at_nic(const wl_message& read) const
{
    const Key<2>& latest = key_of_digest_[read.key % table_size];
    return latest[0] == read.key && latest[1] >> 16 != read.flow.netns &&
                   !datagrams_.has(name_of(read).key)
               ? latest
               : name_of(read).key;
}

Receives::Arrival* Receives::find(Name name)
{
    if (!name.is_tcp)
        return datagrams_.peek(name.key);
    const auto found = segments_.find(name.key[0]);
    return found == segments_.end() ? nullptr : &found->second;
}

void Receives::add_to_poll(uint32_t cpu, Name name)
{
    if (auto& names = in_poll_[cpu]; names.size() < largest_batch)
        names.push_back(name);
}

void Receives::on_arrival(const wl_event& event)
{
    const Nanos seen = as_time(event.time);
    const Nanos interrupt = event.since == 0 ? seen : as_time(event.since);
    const auto quality = static_cast<wl_quality>(event.quality);
    const Arrival arrival{.packet = event.message,
                          .flags = event.flags,
                          .stamp = {.quality = quality,
                                    .late = quality == WL_BOUNDED ? seen - interrupt : 0,
                                    .cpu = static_cast<int16_t>(event.cpu),
                                    .queue = static_cast<int16_t>(event.queue - 1)},
                          .interrupt = interrupt,
                          .seen = seen,
                          .cpu = event.cpu};

    const Name name = name_of(event.message);
    if (!name.is_tcp) {
        datagrams_.offer(name.key, seen, arrival);
        key_of_digest_[event.message.key % table_size] = name.key;
    } else if (segments_.size() >= most_waiting) {
        evicted_++;
    } else if (const auto [entry, is_new] = segments_.try_emplace(event.message.key, arrival);
               !is_new) {
        // Nothing tells whether the kernel kept the first copy or the second.
        entry->second.came_twice = true;
    }
    add_to_poll(event.cpu, name);
}

void Receives::on_moved(const wl_event& event)
{
    const Name name = name_of(event.message);
    if (Arrival* arrival = find(name)) {
        arrival->readable = 0;
        arrival->cpu = event.cpu;
        add_to_poll(event.cpu, name);
    }
}

void Receives::on_poll_end(const wl_event& event)
{
    auto& names = in_poll_[event.cpu];
    for (const Name name : names)
        if (Arrival* arrival = find(name); arrival != nullptr && arrival->cpu == event.cpu)
            arrival->readable = as_time(event.time);
    names.clear();
}

void Receives::on_hole_filled(const wl_event& event)
{
    if (holes_.size() == holes_kept)
        holes_.pop_front();
    holes_.push_back({event.message.flow, event.message.key, as_time(event.time)});
}

void Receives::on_receive(const wl_event& event)
{
    if (event.message.is_tcp != 0)
        read_stream(event);
    else
        read_datagram(event);
}

void Receives::read_datagram(const wl_event& call)
{
    const bool drained = (call.flags & WL_FLAG_DRAINED) != 0;
    auto [arrival, ambiguous] = datagrams_.take(key_at_nic(call.message), drained);

    // Twins that came before tracing did are in no table, and show only as a backlog that repeats.
    const LastRead last =
        std::exchange(last_reads_[scramble(name_of(call.message).key[1]) % table_size],
                      {call.message.key, !drained});
    ambiguous = ambiguous || (last.left_backlog && last.digest == call.message.key);
    if (!arrival || ambiguous)
        (ambiguous ? identical_ : no_arrival_)++;
    else if ((call.flags & WL_FLAG_AF_XDP) == 0 ||
             flows_.take_turn(arrival->packet, arrival->flags, as_time(call.time), false))
        store(*arrival, call);
}

// A read may hold parts of several segments, and each part gets a row.
void Receives::read_stream(const wl_event& call)
{
    const uint32_t first = call.message.key;
    const uint32_t length = call.message.length;
    erase_behind(segments_, first, [&](const Arrival& segment) {
        const bool is_past =
            is_same_connection(call.message.flow, segment.packet.flow) &&
            static_cast<int32_t>(first - segment.packet.key - segment.packet.length) >= 0;
        never_read_ += is_past && !segment.was_read ? 1 : 0;
        return is_past;
    });

    auto entry = segments_.upper_bound(first);
    if (!segments_.empty())
        entry = std::prev(entry == segments_.begin() ? segments_.end() : entry);

    bool found = false;
    for (size_t left = segments_.size(), visited = 0; left != 0; left--, visited++) {
        if (entry == segments_.end())
            entry = segments_.begin(); // Sequence numbers wrap.
        Arrival& segment = entry->second;
        const int64_t from = static_cast<int32_t>(entry->first - first);
        const int64_t to = from + segment.packet.length;
        if (visited != 0 && (from < 0 || from >= length))
            break;
        if (to <= 0 || from >= length ||
            !is_same_connection(call.message.flow, segment.packet.flow)) {
            entry++;
            continue;
        }

        found = segment.was_read = true;
        Arrival part = segment;
        part.packet.key = first + std::max<int64_t>(from, 0);
        part.packet.length = std::min<int64_t>(to, length) - std::max<int64_t>(from, 0);
        part.flags = WL_FLAG_FOLLOWS;
        wait_for_holes(part, call.message.flow);
        if (segment.came_twice)
            identical_++;
        else
            store(part, call);
        entry = to <= length ? segments_.erase(entry) : std::next(entry);
    }
    no_arrival_ += found ? 0 : 1;
}

// Bytes that came before an earlier one had, in effect, arrived when that one did.
void Receives::wait_for_holes(Arrival& arrival, const wl_flow& socket) const
{
    for (const Hole& hole : holes_ | std::views::reverse) {
        if (hole.filled <= std::max(arrival.readable, arrival.seen))
            return;
        if (hole.socket.local_port == socket.local_port &&
            hole.socket.remote_port == socket.remote_port &&
            arrival.packet.key - hole.seq - 1 < farthest_hole) {
            arrival.stamp = {.quality = WL_ABSENT};
            arrival.interrupt = arrival.seen = hole.filled;
            arrival.readable = 0;
            return;
        }
    }
}

void Receives::store(const Arrival& arrival, const wl_event& call)
{
    const Nanos returned = as_time(call.time);
    Message message = flows_.begin_message(arrival.packet, arrival.flags, returned, false);
    message.flow = flows_.id_of(arrival.packet, call.flags, call.pid);
    message.nic = arrival.stamp;
    if ((call.flags & WL_FLAG_AF_XDP) == 0)
        message.reader_cpu = static_cast<int16_t>(call.cpu);

    std::array<__u64, WL_STAGES> stages{};
    wl_split_receive(arrival.interrupt, arrival.seen, arrival.readable, &call, stages.data());
    std::ranges::copy(stages, message.stages.begin());
    sink_.add(message);
}

void Receives::expire(Nanos time)
{
    datagrams_.expire(time);
    std::erase_if(segments_, [&](const auto& entry) {
        const bool is_old = time - entry.second.seen > step_horizon;
        never_read_ += is_old && !entry.second.was_read ? 1 : 0;
        return is_old;
    });
}

void Receives::count_into(Counters& counters) const
{
    counters[gap::no_arrival.name] += no_arrival_;
    counters[gap::never_read.name] += never_read_ + datagrams_.untaken_twins();
    counters[gap::identical.name] += identical_;
    counters[gap::evicted.name] += evicted_;
}

} // namespace wirelat
