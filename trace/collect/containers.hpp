// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/causes.hpp"

namespace wirelat {

/// The short id that `docker ps` or `crictl ps` shows, if a runtime made this cgroup.
std::optional<std::string> container_id(std::string_view cgroup_name);

/// Says where a process runs: its container's id, else the name that `ip netns` has for its
/// network namespace, else its cgroup's name, which is often a systemd unit's.
class Containers {
public:
    explicit Containers(CgroupNames cgroup_names) : cgroup_names_(std::move(cgroup_names)) {}

    const std::string& name_of(const wl_owner& owner);

private:
    CgroupNames cgroup_names_;
    std::map<std::array<uint64_t, 3>, std::string> names_; ///< by cgroup or pid, and namespace
    Nanos forget_at_ = 0;
    std::map<uint32_t, std::string> namespaces_;
    Nanos namespaces_read_ = 0;
};

} // namespace wirelat
