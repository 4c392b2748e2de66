// SPDX-License-Identifier: MIT
#include "user/preload/socket.hpp"

#include "user/libwirelat/frame.hpp"
#include "user/preload/kinds.hpp"

namespace wirelat::preload {

bool Datagram::is_ipv4() const
{
    return wirelat::is_ipv4(to_address(packet.path.remote_address));
}

std::span<uint8_t> Datagram::ip_packet() const
{
    return {packet.data - ip_and_udp_size(is_ipv4()), packet.data + packet.length};
}

bool Socket::has_sleepers() const
{
    const auto is_slept_on = [](const Watch& watch) {
        return watch.set->sleepers > 0 ||
               std::ranges::any_of(watch.set->fds, [](int fd) { return plain_sleepers(fd) != 0; });
    };
    return sleepers > 0 || std::ranges::any_of(watches, is_slept_on);
}

short Socket::poll_kernel() const
{
    pollfd question{.fd = fd(), .events = POLLIN};
    TEMP_FAILURE_RETRY(poll(&question, 1, 0));
    return question.revents;
}

} // namespace wirelat::preload
