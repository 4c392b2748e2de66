// SPDX-License-Identifier: MIT
// The calling process: its signals, CPUs, privileges and namespaces.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace wirelat {

/// From now on SIGINT, SIGTERM and SIGHUP interrupt blocking calls and set stop_requested().
void catch_stop_signals();
bool stop_requested();
void request_stop();

// These concern the calling thread.
std::vector<unsigned> allowed_cpus();
void allow_cpus(std::span<const unsigned> cpus);
inline void pin_to_cpu(unsigned cpu)
{
    allow_cpus({&cpu, 1});
}

/// For a CAP_ constant, in the effective set.
bool has_capability(unsigned capability);

/// The inode number that names a namespace, as in /proc/self/ns/net.
uint32_t namespace_id(const std::string& path);

} // namespace wirelat
