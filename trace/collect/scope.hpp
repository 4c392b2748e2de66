// SPDX-License-Identifier: MIT
#pragma once

#include "bpf/probes.h"
#include "user/system/handles.hpp"

#include <vector>

namespace wirelat {

/// The filters as the user gave them.
struct Filters {
    std::vector<std::string> namespaces;
    std::string interface;
    std::string cgroup;
    uint32_t pid = 0;
    uint16_t port = 0;
};

/// The filters in the kernel's terms.
class Scope {
public:
    explicit Scope(const Filters& filters);

    [[nodiscard]] const wl_scope& get() const { return scope_; }
    [[nodiscard]] int cgroup_fd() const { return cgroup_.get(); }

    /// By --pid and --cgroup.
    [[nodiscard]] bool has_process(uint32_t pid) const;

private:
    wl_scope scope_{};
    Descriptor cgroup_;
    std::string cgroup_path_;
};

} // namespace wirelat
