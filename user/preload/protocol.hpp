// SPDX-License-Identifier: MIT
// What the preload library asks of the keeper, the privileged process behind `wirelat run`.
#pragma once

#include "user/libwirelat/rings.hpp"
#include "user/system/route.hpp"

#include <sys/un.h>

namespace wirelat::preload {

/// Holds "PID:IFINDEX:SECRET", of the keeper.
constexpr const char* keeper_variable = "WIRELAT_RUN";

/// A socket's place in the bulletin, and the number of its door.
constexpr uint32_t no_slot = UINT32_MAX;

enum class Ask : uint8_t {
    hello,      ///< the tail is the secret
    adopt,      ///< process `number` is part of the program
    bulletin,   ///< the reply carries its file
    examine,    ///< carries a socket; a tail is why the library would leave it to the kernel
    remark,     ///< the tail says what of the slot's traffic, or the process's, goes by the kernel
    retire,     ///< the slot's door is no longer in use
    forget,     ///< the slot's socket has closed
    hand_back,  ///< the tail is an IP packet for the slot's kernel socket
    route,      ///< put `route` in the bulletin
    xdp_socket, ///< the reply carries one; a lease's first has the frames registered
    queue_socket, ///< carries the bound socket of the next queue
    claim,   ///< start taking traffic; `number` is 1 in zero-copy mode; the reply carries the board
    release, ///< give the lease up; a tail is why nobody can have it
    leave,   ///< the process is about to exit
};

struct Request {
    Ask ask;
    bool wants_reply = false;
    bool wants_groups = false;
    bool has_door = false;
    uint32_t slot = no_slot;
    uint32_t number = 0; ///< with `examine`: how often another process was given the socket
    RouteQuery route{};
};

/// All that the library needs to open the rings.
struct Layout {
    std::array<char, 16> device;
    uint32_t device_index;
    uint32_t named_index;
    std::array<VlanTag, WL_MAX_VLAN_TAGS> tags;
    uint32_t tag_count;
    FrameShape shape;
    uint32_t frame_count;
    RingsPlan rings;
    bool accepts_unfinished_checksums;
    bool has_our_driver;
};

enum class Ruling : uint8_t {
    kernel,
    fast,
    lease, ///< open the rings first, on the frames that the reply carries, and ask again
};

struct Reply {
    Ruling ruling = Ruling::kernel;
    uint32_t slot = no_slot;
    bool is_done = false; ///< for `hand_back`
    Layout layout{};
};

constexpr size_t longest_tail = 4096;

/// The keeper's place among a namespace's abstract sockets. Only one can have it.
struct KeeperAddress {
    explicit KeeperAddress(uint32_t ifindex);
    [[nodiscard]] const sockaddr* get() const
    {
        return reinterpret_cast<const sockaddr*>(&address);
    }

    sockaddr_un address{.sun_family = AF_UNIX};
    socklen_t size;
};

/// Sends one message, with a descriptor unless `carried` is negative.
bool send_message(int connection, std::span<const std::byte> head, std::string_view tail,
                  int carried, int flags);

/// Returns the length of the tail, or -1 with errno set. The other end's closing is EPIPE.
ssize_t receive_message(int connection, std::span<std::byte> head, std::span<char> tail,
                        Descriptor& carried);

template <typename T>
auto bytes_of(T& object)
{
    if constexpr (std::is_const_v<T>)
        return std::as_bytes(std::span(&object, 1));
    else
        return std::as_writable_bytes(std::span(&object, 1));
}

} // namespace wirelat::preload
