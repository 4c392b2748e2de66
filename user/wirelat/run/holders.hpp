// SPDX-License-Identifier: MIT
// Who else has a socket, or its port. Only /proc knows.
#pragma once

#include "user/system/address.hpp"

#include <sys/types.h>

#include <map>
#include <set>

namespace wirelat {

/// In clock ticks since boot. 0 if the process has gone.
uint64_t start_time_of(pid_t pid);

/// Safe to print.
std::string process_name(pid_t pid);

struct Holders {
    std::map<ino_t, std::set<pid_t>> by_socket;
    std::set<pid_t> unreadable;
};

/// Looks at each process that started at `since` or later.
Holders find_holders(const std::set<ino_t>& sockets, uint64_t since);

/// Whether another UDP socket is bound so that it would get a copy of this one's multicast.
bool has_twin(ino_t socket, const Address& address, uint16_t port);

} // namespace wirelat
