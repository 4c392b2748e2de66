// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/traffic/sequences.hpp"

#include "user/system/scramble.hpp"

#include <algorithm>
#include <utility>

namespace wirelat {
namespace {

/// A flow that goes back near its start after this long is a new run from the same port.
constexpr Nanos pause_between_runs = 5 * millisecond;

/// A short run is told from a late duplicate only by a pause like this.
constexpr Nanos long_pause = 500 * millisecond;

/// No run loses this many in a row, so such a jump is another run too. It keeps the sum in range.
constexpr uint64_t longest_gap = uint64_t{1} << 40;

} // namespace

Sequences::Sequences(Nanos listening_since)
    : listening_since_(listening_since), table_(2 * most_flows)
{
    flows_.reserve(most_flows);
    unsettled_.reserve(most_flows);
}

Sequences::Flow* Sequences::find(const Address& source, uint16_t port)
{
    uint64_t place = port;
    for (const uint32_t word : source.word)
        place = place << 16 ^ place >> 48 ^ word;
    for (place = scramble(place);; place++) {
        Flow*& entry = table_[place % table_.size()];
        if (entry == nullptr && flows_.size() < most_flows)
            entry = &flows_.emplace_back(Flow{.source = source, .port = port});
        if (entry == nullptr || (entry->port == port && entry->source == source))
            return entry;
    }
}

void Sequences::begin(Flow& flow, uint64_t sequence, Nanos time)
{
    if (flow.highest == 0 && sequence > 1)
        unsettled_.push_back(&flow);
    flow.first = flow.lowest = flow.highest = sequence;
    flow.first_time = time;
    flow.missing = 0;
    flow.seen.reset().set(sequence % window);
}

void Sequences::add_missing(Flow& flow, uint64_t count)
{
    flow.missing += count;
    counts_.lost += static_cast<int64_t>(count);
}

void Sequences::add_unexpected(uint64_t sequence, Nanos time)
{
    if (current_ == nullptr || sequence == 0) {
        counts_.untracked++;
        return;
    }

    Flow& flow = *current_;
    const Nanos quiet = time - std::exchange(flow.last_time, time);
    const uint64_t distance = std::max(sequence, flow.highest) - std::min(sequence, flow.highest);
    const bool starts_again =
        quiet >= pause_between_runs && sequence <= window && 2 * sequence < flow.highest &&
        (distance >= window || (flow.seen[sequence % window] && quiet >= long_pause));
    if (flow.highest == 0 || distance > longest_gap) {
        begin(flow, sequence, time);
    } else if (starts_again) {
        begin(flow, sequence, time);
        add_missing(flow, std::exchange(flow.lowest, 1) - 1);
    } else if (sequence > flow.highest) {
        for (uint64_t step = 1; step < std::min(distance, window + 1); step++)
            flow.seen.reset((flow.highest + step) % window);
        flow.seen.set(sequence % window);
        flow.highest = sequence;
        add_missing(flow, distance - 1);
    } else if (distance < window && flow.seen[sequence % window]) {
        counts_.duplicate++;
    } else {
        if (distance < window)
            flow.seen.set(sequence % window);
        counts_.reordered++;
        if (sequence < flow.lowest)
            add_missing(flow, std::exchange(flow.lowest, sequence) - sequence);
        if (flow.missing != 0) {
            flow.missing--;
            counts_.lost--;
        }
    }
}

void Sequences::settle(Nanos time)
{
    std::erase_if(unsettled_, [&](Flow* flow) {
        if (flow->first_time > time || (flow->highest == flow->first && time != never))
            return false;

        // At the pace that it has kept since, when did it start?
        const double pace = static_cast<double>(flow->last_time - flow->first_time) /
                            static_cast<double>(std::max<uint64_t>(flow->highest - flow->first, 1));
        const auto before = static_cast<double>(flow->first - 1) * pace;
        if (flow->highest != flow->first && flow->lowest < longest_gap &&
            before < static_cast<double>(flow->first_time - listening_since_))
            add_missing(*flow, std::exchange(flow->lowest, 1) - 1);
        return true;
    });
}

} // namespace wirelat
