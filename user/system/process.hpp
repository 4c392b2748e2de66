// SPDX-License-Identifier: MIT
// The calling process: its signals, CPUs, privileges and namespaces.
#pragma once

#include <cstdint>
#include <string>

namespace wirelat {

/// From now on SIGINT, SIGTERM and SIGHUP interrupt blocking calls and set stop_requested().
void catch_stop_signals();
bool stop_requested();

void pin_to_cpu(unsigned cpu);

/// For a CAP_ constant, in the effective set.
bool has_capability(unsigned capability);

/// The inode number that names a namespace, as in /proc/self/ns/net.
uint32_t namespace_id(const std::string& path);

} // namespace wirelat
