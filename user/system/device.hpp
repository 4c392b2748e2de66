// SPDX-License-Identifier: MIT
// What sysfs says of an interface, and of the device behind it.
#pragma once

#include "user/system/files.hpp"
#include "user/system/handles.hpp"
#include "user/system/interface.hpp"

namespace wirelat {

/// The interface's own folder, or nothing if it is out of this process's reach.
///
/// /sys/class/net shows the namespace of whoever mounted it, so under `nsenter --net` its eth0 is
/// another interface than ours.
Descriptor open_sysfs_folder(const Interface& interface);

/// Nothing for a virtual interface, or where the firmware does not say.
std::optional<unsigned> numa_node_of(const NicDetails& nic);

/// All that the device has raised. Nothing for a virtual interface.
std::optional<uint64_t> count_interrupts(const NicDetails& nic);

} // namespace wirelat
