// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"
#include "user/system/scramble.hpp"

#include <array>
#include <functional>
#include <list>
#include <optional>
#include <unordered_map>

namespace wirelat {

template <size_t words>
using Key = std::array<uint64_t, words>;

struct KeyHash {
    template <size_t words>
    size_t operator()(const Key<words>& key) const noexcept
    {
        uint64_t hash = 0;
        for (const uint64_t word : key)
            hash = scramble(hash ^ word);
        return hash;
    }
};

/// An array's own comparison is a call of memcmp().
struct SameKey {
    template <size_t words>
    bool operator()(const Key<words>& one, const Key<words>& other) const noexcept
    {
        uint64_t difference = 0;
        for (size_t word = 0; word < words; word++)
            difference |= one[word] ^ other[word];
        return difference == 0;
    }
};

/// Where one sighting of a message waits for the next, in bounded memory.
///
/// It never guesses. Once two offers with the same key wait at once, a loss or a reordering could
/// pair either with the wrong taker, so that key matches nothing until the takers have caught up,
/// or no offer has come for a whole horizon.
template <typename Key, typename Value>
class Rendezvous {
public:
    /// Gets each offer that will never be taken, and whether a twin was the reason.
    using Discard = std::function<void(const Value&, bool ambiguous)>;

    struct Taken {
        std::optional<Value> value;
        bool ambiguous = false;
    };

    Rendezvous(Nanos horizon, size_t capacity, Discard discard)
        : horizon_(horizon), capacity_(capacity), discard_(std::move(discard))
    {
    }

    void offer(const Key& key, Nanos time, const Value& value)
    {
        expire(time);
        const auto [found, is_new] = index_.try_emplace(key);
        if (is_new) {
            found->second = by_age_.insert(by_age_.end(), Slot{key, time, 1, value});
            if (by_age_.size() > capacity_)
                drop_oldest();
            return;
        }

        Slot& slot = *found->second;
        if (slot.value)
            discard_(*slot.value, true);
        discard_(value, true);
        slot = {key, time, slot.waiting + 1, std::nullopt};
        by_age_.splice(by_age_.end(), by_age_, found->second);
    }

    /// `caught_up` says that no other taker is owed an earlier offer of this key.
    Taken take(const Key& key, bool caught_up = false)
    {
        const auto found = index_.find(key);
        if (found == index_.end())
            return {};
        Slot& slot = *found->second;
        const Taken taken{slot.value, !slot.value};
        if (--slot.waiting == 0 || caught_up) {
            untaken_twins_ += slot.waiting;
            by_age_.erase(found->second);
            index_.erase(found);
        }
        return taken;
    }

    [[nodiscard]] bool has(const Key& key) const { return index_.contains(key); }

    /// Ambiguous offers that no taker came for.
    [[nodiscard]] uint64_t untaken_twins() const { return untaken_twins_; }

    /// The offer that take() would return, or null.
    Value* peek(const Key& key)
    {
        const auto found = index_.find(key);
        if (found == index_.end())
            return nullptr;
        std::optional<Value>& value = found->second->value;
        return value ? &*value : nullptr;
    }

    void expire(Nanos time)
    {
        while (!by_age_.empty() && by_age_.front().time < time - horizon_)
            drop_oldest();
    }

private:
    struct Slot {
        Key key;
        Nanos time;
        uint64_t waiting;
        std::optional<Value> value; ///< none once there were two
    };

    void drop_oldest()
    {
        const Slot& oldest = by_age_.front();
        if (oldest.value)
            discard_(*oldest.value, false);
        else
            untaken_twins_ += oldest.waiting;
        index_.erase(oldest.key);
        by_age_.pop_front();
    }

    Nanos horizon_;
    size_t capacity_;
    Discard discard_;
    uint64_t untaken_twins_ = 0;
    std::list<Slot> by_age_;
    std::unordered_map<Key, typename std::list<Slot>::iterator, KeyHash, SameKey> index_;
};

} // namespace wirelat
