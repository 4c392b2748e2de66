// SPDX-License-Identifier: MIT
// The memory that the keeper shares with every process of the program. The keeper trusts none of
// it.
#pragma once

#include "bpf/doors.h"
#include "user/system/clock.hpp"
#include "user/system/route.hpp"
#include "user/system/scramble.hpp"

#include <atomic>

namespace wirelat::preload {

/// For a field that the kernel or another process changes.
template <typename T>
T load(const T& shared)
{
    return std::atomic_ref(const_cast<T&>(shared)).load(std::memory_order_acquire);
}

template <typename T>
void store(T& shared, std::type_identity_t<T> value)
{
    std::atomic_ref(shared).store(value, std::memory_order_release);
}

/// Datagrams.
struct Counts {
    uint64_t fast_sent = 0;
    uint64_t fast_received = 0;
    uint64_t kernel_sent = 0;
    uint64_t kernel_received = 0;
};

struct alignas(WL_CACHE_LINE) Slot {
    Counts counts;
    bool must_ask_again; ///< the keeper would now rule otherwise
};

/// How the kernel would send a datagram.
struct Path {
    RouteQuery query;
    uint32_t epoch; ///< the board's, before the kernel was asked
    Address source;
    Mac own_mac;
    Mac next_hop_mac;
    uint16_t mtu; ///< 0 if the way is through the kernel
    uint8_t hops;
};

/// The keeper writes, and the library reads without a lock.
class PathTable {
public:
    static constexpr size_t ways = 4;
    static constexpr size_t size = 8192;

    /// A query can be in this place or the next three.
    static size_t first_place(const RouteQuery& query)
    {
        uint64_t sum = uint64_t{query.ifindex} << 32 | query.traffic_class;
        for (size_t word = 0; word < 4; word++)
            sum =
                sum * 31 + (uint64_t{query.source.word[word]} << 32 | query.destination.word[word]);
        return scramble(sum) % (size / ways) * ways;
    }

    bool find(const RouteQuery& query, uint32_t epoch, Path& path)
    {
        for (Entry& entry : std::span(entries_).subspan(first_place(query), ways)) {
            const uint32_t version = load(entry.version);
            path = entry.path;
            std::atomic_thread_fence(std::memory_order_acquire);
            if (path.query != query || path.epoch != epoch || version % 2 != 0 ||
                version != load(entry.version))
                continue;
            if (!load(entry.was_used))
                store(entry.was_used, true);
            return true;
        }
        return false;
    }

    void write(size_t place, const Path& path)
    {
        Entry& entry = entries_.at(place);
        const uint32_t odd = load(entry.version) | 1;
        store(entry.version, odd);
        std::atomic_thread_fence(std::memory_order_release);
        entry.path = path;
        store(entry.version, odd + 1);
    }

    /// Whether it was found since the last such question.
    bool take_use(size_t place)
    {
        return std::atomic_ref(entries_.at(place).was_used).exchange(0) != 0;
    }

private:
    struct alignas(WL_CACHE_LINE) Entry {
        uint32_t version; ///< odd while it is written
        uint8_t was_used;
        Path path;
    };

    std::array<Entry, size> entries_;
};

/// In a process that closes many sockets after fewer, a new one gets no slot before this many.
constexpr uint32_t few_datagrams = 8;

struct Bulletin {
    uint32_t generation; ///< rises after any slot's must_ask_again is set
    uint32_t sole_ipv4;  ///< the interface's IPv4 address if it has just one, or 0
    Nanos spin_time;
    bool insists_on_spinning; ///< even beside a busy task
    Counts brief;             ///< of sockets that closed without a slot
    std::array<Slot, WL_MAX_DOORS> slots;
    PathTable paths;
};

} // namespace wirelat::preload
