// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/limits.hpp"

#include <unordered_map>
#include <utility>

namespace wirelat {

/// A table that forgets what is no longer asked for. Otherwise it would grow with each connection
/// or process, and take a new one for the old one that had its port or pid.
template <typename Key, typename Value, typename Hash = std::hash<Key>>
class Recent {
public:
    /// An entry lasts from one to two of these after its last use: longer than a message waits.
    static constexpr Nanos sweep_interval = 3 * step_horizon;

    /// Past `most` entries, all are forgotten at once, and nobody is told.
    explicit Recent(size_t most) : most_(most) {}

    /// The value, and whether it is new.
    std::pair<Value&, bool> use(const Key& key)
    {
        if (entries_.size() >= most_)
            entries_.clear();
        const auto [entry, is_new] = entries_.try_emplace(key);
        entry->second.was_used = true;
        return {entry->second.value, is_new};
    }

    template <typename OnForgotten>
    void forget_unused(Nanos time, OnForgotten on_forgotten)
    {
        if (time - swept_ < sweep_interval)
            return;
        swept_ = time;
        for (auto entry = entries_.begin(); entry != entries_.end();) {
            if (std::exchange(entry->second.was_used, false)) {
                entry++;
            } else {
                on_forgotten(entry->second.value);
                entry = entries_.erase(entry);
            }
        }
    }

private:
    struct Entry {
        Value value{};
        bool was_used = false;
    };

    std::unordered_map<Key, Entry, Hash> entries_;
    size_t most_;
    Nanos swept_ = 0;
};

} // namespace wirelat
