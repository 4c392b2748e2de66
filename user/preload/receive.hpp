// SPDX-License-Identifier: MIT
// Receiving on a UDP socket, with the results and errno of the calls that they are named for.
#pragma once

#include <sys/socket.h>

namespace wirelat::preload {

ssize_t receive_message(int fd, msghdr& message, int flags);
int receive_messages(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout);

/// The length of the next datagram if it came by AF_XDP, or -1.
int next_length(int fd);

} // namespace wirelat::preload
