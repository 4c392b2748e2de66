// SPDX-License-Identifier: MIT
#pragma once

#include "user/preload/socket.hpp"

namespace wirelat::preload {

/// Writes the control messages that the socket asked for, as the kernel orders and cuts them.
/// `sole_ipv4` is the interface's address.
void write_control_messages(msghdr& message, const Traits& traits, const Datagram& datagram,
                            uint32_t ifindex, uint32_t sole_ipv4);

/// Applies a send's packet info to `query`. False if it has any other control message.
bool read_control_messages(const msghdr& message, RouteQuery& query);

/// Calls `visit` with each descriptor that a message passes.
template <typename Visit>
void for_each_passed_descriptor(const msghdr& message, Visit visit)
{
    auto& writable = const_cast<msghdr&>(message);
    for (cmsghdr* header = message.msg_control != nullptr ? CMSG_FIRSTHDR(&message) : nullptr;
         header != nullptr; header = CMSG_NXTHDR(&writable, header)) {
        if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
            continue;
        const size_t offset =
            reinterpret_cast<char*>(header) - static_cast<char*>(message.msg_control);
        const size_t length = std::min(header->cmsg_len, message.msg_controllen - offset);
        for (size_t at = 0; CMSG_LEN(at + sizeof(int)) <= length; at += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, CMSG_DATA(header) + at, sizeof fd);
            visit(fd);
        }
    }
}

} // namespace wirelat::preload
