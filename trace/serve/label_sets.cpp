// SPDX-License-Identifier: MIT
#include "trace/serve/label_sets.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace wirelat {

void LabelSets::add(const Labels& labels, bool sent, const wl_tally& tally)
{
    if (const auto known = flows_.find(labels); known != flows_.end()) {
        known->second.ways[sent ? 1 : 0].add(tally);
        known->second.last_heard = time_;
    } else if (labels == Labels{} || flows_.size() == limit_) {
        others_.ways[sent ? 1 : 0].add(tally);
    } else {
        newcomers_.insert({labels, {sent, tally}});
    }
}

void LabelSets::settle(Nanos time)
{
    time_ = time;
    std::map<Labels, uint64_t> messages;
    for (const auto& [labels, way] : newcomers_)
        for (const uint32_t count : way.second.total.counts)
            messages[labels] += count;

    std::vector<std::pair<Labels, uint64_t>> busiest(messages.begin(), messages.end());
    std::ranges::sort(busiest, std::greater{}, &std::pair<Labels, uint64_t>::second);
    busiest.resize(std::min(busiest.size(), limit_ - flows_.size()));
    for (const auto& [labels, count] : busiest)
        flows_.try_emplace(labels);

    // Each now has a set, or there is none left.
    for (const auto& [labels, way] : std::exchange(newcomers_, {}))
        add(labels, way.first, way.second);
    std::erase_if(flows_, [&](const auto& entry) {
        return time - entry.second.last_heard > longest_silence;
    });
}

} // namespace wirelat
