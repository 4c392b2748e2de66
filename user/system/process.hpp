// SPDX-License-Identifier: MIT
// The calling process's signals, CPUs, privileges and namespaces, and other processes' descriptors.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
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

std::vector<pid_t> list_processes();

/// Calls `visit` with the path under /proc of each descriptor that a process has, and what it leads
/// to. False if they are not ours to look at.
bool for_each_descriptor(
    pid_t pid,
    const std::function<void(const std::string& path, const std::string& target)>& visit);

} // namespace wirelat
