// SPDX-License-Identifier: MIT
// The host under examination: its chosen CPUs, its programs and its NIC.
#pragma once

#include "user/doctor/doctor.hpp"

#include <fmt/core.h>

namespace wirelat {

struct Host {
    explicit Host(const Examination& examination);

    /// Those chosen, or all if none were.
    [[nodiscard]] CpuSet judged() const { return chosen.any() ? chosen : online; }

    /// Those of `among` where an interrupt disturbs least: neither chosen nor kept quiet for
    /// another program, and if possible not in a chosen one's core.
    [[nodiscard]] CpuSet housekeeping(const CpuSet& among) const;
    [[nodiscard]] CpuSet cpus_of_node(int64_t number) const;
    [[nodiscard]] bool runs(std::string_view program) const;

    /// Empty if the parameter stands alone.
    [[nodiscard]] std::optional<std::string> boot_parameter(const std::string& parameter) const;

    /// A file in the interface's folder of sysfs.
    [[nodiscard]] std::optional<std::string> nic_value(const std::string& file) const;

    /// Nothing in a copy of a host, which has no driver to ask.
    [[nodiscard]] std::optional<int64_t> nic_setting(const std::string& setting) const;

    Files files;
    bool for_latency;
    CpuSet online;
    CpuSet chosen;
    std::vector<std::string> programs;

    std::string name;
    std::string label;
    std::optional<Interface> interface;
    NicDetails nic;
    std::optional<std::string> device; ///< the real path of its PCI function
    std::optional<int64_t> node;
    double line_bits = 0; ///< 0 if unknown
};

inline std::string cpu_folder(unsigned cpu)
{
    return fmt::format("/sys/devices/system/cpu/cpu{}", cpu);
}

/// "CPU 2" or "CPUs 2-5".
inline std::string cpus_text(const CpuSet& cpus)
{
    return (cpus.count() == 1 ? "CPU " : "CPUs ") + cpu_list_text(cpus);
}

} // namespace wirelat
