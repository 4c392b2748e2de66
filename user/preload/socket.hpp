// SPDX-License-Identifier: MIT
// What the library keeps for each of the program's UDP sockets and epoll sets. All needs the lock.
#pragma once

#include "user/preload/door.hpp"
#include "user/preload/protocol.hpp"
#include "user/preload/traits.hpp"

#include <sys/epoll.h>
#include <wirelat.h>

namespace wirelat::preload {

/// One that came by AF_XDP and waits to be read, still in its frame.
struct Datagram {
    wirelat_packet packet;
    Nanos arrival; ///< 0 unless its socket asked for time stamps
    Datagram* next;

    [[nodiscard]] bool is_ipv4() const;

    /// With its IP and UDP headers.
    [[nodiscard]] std::span<uint8_t> ip_packet() const;
};

struct Socket;

/// A count of what could change a wait's view of its sockets.
struct Version {
    uint32_t knocks = 0;
    uint32_t changes = 0;

    bool operator==(const Version&) const = default;
};

struct EpollSet {
    std::vector<int> fds;
    std::vector<Socket*> sockets; ///< once for each watch
    int sleepers = 0;

    /// Members that only the kernel knows of. Too many once some were closed without removal.
    int others = 0;
    bool is_inherited = false; ///< another process may have added to it

    /// When each socket in it last had an open door and nothing in the kernel.
    std::optional<Version> quiet_at;
    bool owes_turn = false; ///< the kernel's events left no room for ours
};

/// A socket's place in an epoll set.
struct Watch {
    EpollSet* set;
    int fd;
    epoll_event interest;
    uint32_t reported; ///< the socket's arrivals at its last edge
};

struct Socket {
    explicit Socket(int domain) : family(domain) {}
    Socket(const Socket&) = delete;

    void leave_slot()
    {
        slot = no_slot;
        counts = &(early = {});
    }

    [[nodiscard]] bool is_closed() const { return fds.empty(); }
    [[nodiscard]] int fd() const { return fds.front(); }
    [[nodiscard]] bool has_sleepers() const;

    /// The events that the kernel has for it now.
    [[nodiscard]] short poll_kernel() const;

    /// Whether an error, as from ICMP, waits in the kernel socket. False without a door.
    bool has_error()
    {
        if (!door || !is_wary())
            return false;

        const bool is_new = door->has_new_error();
        const bool found =
            door->has_error([] { return now(); }, [&] { return (poll_kernel() & POLLERR) != 0; });

        // In the kernel an error is an edge too, and shows the datagrams that wait.
        arrivals += found && is_new ? 1 : 0;
        return found;
    }

    [[nodiscard]] bool is_wary() const { return traits.hears_errors && door && door->is_wary(); }

    // What came by AF_XDP, oldest first.
    Datagram* first = nullptr;
    Datagram* last = nullptr;
    uint32_t unread = 0;
    uint32_t arrivals = 0;

    std::optional<Door> door; ///< while it is on the fast path
    bool has_stale_traits = true;
    bool needs_ruling = true;
    std::optional<Nanos> receive_timeout;
    int sleepers = 0; ///< threads that wait for it in the kernel
    Counts* counts = &early;
    uint32_t slot = no_slot;

    const int family;
    std::vector<int> fds;
    std::vector<Watch> watches;
    Traits traits;
    Choices choices;
    bool serves = false; ///< the program chose its port
    bool wants_groups = false;
    Counts early;           ///< until it has a slot
    uint32_t exposures = 0; ///< how often another process was given it
    uint32_t path_misses = 0;
    uint32_t kernel_sends_ahead = 0;  ///< that a fast send might overtake
    std::string refusal;              ///< why it stays with the kernel for good
    std::vector<const char*> remarks; ///< that the keeper has heard
};

} // namespace wirelat::preload
