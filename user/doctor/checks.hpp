// SPDX-License-Identifier: MIT
// What the checks work with.
#pragma once

#include "user/doctor/doctor.hpp"
#include "user/system/error.hpp"

#include <deque>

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

/// Fills a finding in. Until it is told otherwise, the finding is unknown.
class Check {
public:
    Check(const Host& host, Finding& finding) : host_(host), finding_(finding) {}

    template <typename... Args>
    Check& is(Status status, fmt::format_string<Args...> format, Args&&... args)
    {
        finding_.status = status;
        finding_.found = fmt::format(format, std::forward<Args>(args)...);
        return *this;
    }

    /// Advice for a person.
    template <typename... Args>
    Check& fix(fmt::format_string<Args...> format, Args&&... args)
    {
        finding_.fix = fmt::format(format, std::forward<Args>(args)...);
        return *this;
    }

    /// A change that `tune` can make. The command for it is put before any advice.
    Check& set(std::string name, std::string value, bool may_be_refused = false)
    {
        finding_.remedies.push_back({std::move(name), std::move(value), may_be_refused});
        return *this;
    }

    /// A setting that the kernel may change along with others, and that an undo must restore too.
    Check& save(std::string name)
    {
        finding_.saved.push_back(std::move(name));
        return *this;
    }

    Check& only_by_name()
    {
        finding_.only_by_name = true;
        return *this;
    }

    /// True, with the finding filled in, if no CPUs were chosen.
    bool lacks_cpus()
    {
        if (host_.chosen.none())
            is(Status::unknown, "no CPU is chosen or isolated")
                .fix("Pass --cpus with those that your program runs on");
        return host_.chosen.none();
    }

private:
    const Host& host_;
    Finding& finding_;
};

class Checks {
public:
    explicit Checks(const Host& examined) : host(examined) {}

    Check add(std::string id, Weight weight, std::string why)
    {
        return {host, findings.emplace_back(Finding{.id = std::move(id),
                                                    .weight = weight,
                                                    .why = std::move(why),
                                                    .found = "it cannot be read here"})};
    }

    const Host& host;
    std::deque<Finding> findings;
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

void check_pcie(Checks& checks);
void check_placement(Checks& checks);
void check_interrupts(Checks& checks);
void check_cpus(Checks& checks);
void check_kernel(Checks& checks);
void check_network(Checks& checks);
void check_support(Checks& checks);
void check_by_measuring(Checks& checks, bool measures);

} // namespace wirelat
