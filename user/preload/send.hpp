// SPDX-License-Identifier: MIT
// Sending on a UDP socket. What send_fast() leaves, the caller gives to the kernel as the program
// did, and then reports.
#pragma once

#include <sys/socket.h>

#include <span>

namespace wirelat::preload {

/// Sends the first few, or none, and returns how many. Each of those has its msg_len set.
unsigned send_fast(int fd, std::span<mmsghdr> messages, int flags);

/// `sent` are those that the kernel took. Later ones to the same places can follow them fast.
void note_kernel_sends(int fd, std::span<const mmsghdr> sent, int flags);

} // namespace wirelat::preload
