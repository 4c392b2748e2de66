// SPDX-License-Identifier: MIT
// What each descriptor is to the library. This is all that a call on an ordinary one looks at.
#pragma once

#include "user/preload/thread.hpp"
#include "user/system/handles.hpp"

#include <array>
#include <set>

namespace wirelat::preload {

enum class Kind : uint8_t {
    ordinary,
    socket,      ///< UDP
    plain_epoll, ///< with no UDP socket in it
    epoll,
    hidden, ///< the library's own
};

/// The kernel's default for fs.nr_open. Higher descriptors are ordinary.
constexpr unsigned most_descriptors = 1 << 20;

inline std::atomic_ref<Kind> kind_at(size_t fd)
{
    static std::array<Kind, most_descriptors> kinds;
    return std::atomic_ref(kinds[fd]);
}

/// Threads that went to sleep on a plain_epoll, which a socket may join meanwhile.
inline std::atomic_ref<uint16_t> plain_sleepers(size_t fd)
{
    static std::array<uint16_t, most_descriptors> counts;
    return std::atomic_ref(counts[fd]);
}

inline Kind kind_of(int fd)
{
    return static_cast<unsigned>(fd) < most_descriptors
               ? kind_at(fd).load(std::memory_order_relaxed)
               : Kind::ordinary;
}

/// Whether the program, and not the library, is calling on a descriptor of this kind.
inline bool is(int fd, Kind kind)
{
    return kind_of(fd) == kind && !thread.is_inside;
}

/// A socket or an epoll set.
inline bool is_tracked(int fd)
{
    const Kind kind = kind_of(fd);
    return kind != Kind::ordinary && kind != Kind::hidden && !thread.is_inside;
}

/// How many descriptors the kernel has made room for.
int descriptor_table_size();

/// The library's descriptors lie high, so that the program gets the numbers that it would without
/// them, and it cannot close them. These need the lock.
Descriptor hide(Descriptor low);
void unhide(int fd);
const std::set<int>& hidden_descriptors();

} // namespace wirelat::preload
