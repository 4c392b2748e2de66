// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/run/host_settings.hpp"

#include "user/system/device.hpp"
#include "user/system/ethtool.hpp"
#include "user/system/text.hpp"
#include "user/tuning/settings.hpp"

namespace wirelat {
namespace {

std::optional<std::string> cpu_model()
{
    if (const auto line = read_line_after("model name", "/proc/cpuinfo"))
        return std::string(trim(line->substr(line->find(':') + 1)));
    // An arm64 CPU has a number, and no name.
    return read_value("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
}

} // namespace

HostSettings read_host_settings(const Interface& interface, std::span<const unsigned> workers)
{
    HostSettings settings;
    const auto add = [&](const std::string& name, const std::optional<std::string>& value) {
        if (value && !value->empty() && value != "(null)")
            settings.emplace_back(name, *value);
    };

    const unsigned cpu = workers.empty() ? 0 : workers[0];
    const std::string cpus = "/sys/devices/system/cpu/";
    add("wirelat", WIRELAT_VERSION);
    add("kernel", read_value("/proc/sys/kernel/osrelease"));
    add("cpu_model", cpu_model());
    add("governor", read_value(fmt::format("{}cpu{}/cpufreq/scaling_governor", cpus, cpu)));
    add("idle_driver", read_value(cpus + "cpuidle/current_driver"));
    add("smt", read_value(cpus + "smt/active"));
    add("isolated_cpus", read_value(cpus + "isolated"));
    add("nohz_full", read_value(cpus + "nohz_full"));
    add("clock_source",
        read_value("/sys/devices/system/clocksource/clocksource0/current_clocksource"));
    for (const char* name : {"busy_poll", "busy_read", "rmem_max", "netdev_max_backlog"})
        add(name, read_value(std::string("/proc/sys/net/core/") + name));

    const NicDetails nic = query_nic(interface);
    const auto link = query_link_mode(interface);
    const auto node = numa_node_of(nic);
    add("interface", interface.name);
    add("driver", nic.driver);
    add("nic_node", node ? std::to_string(*node) : "");
    add("speed_mbps", link ? std::to_string(link->speed) : "");
    add("mtu", std::to_string(interface.mtu));
    add("queues", std::to_string(nic.rx_queues));
    add("rx_descriptors", nic.rx_descriptors != 0 ? std::to_string(nic.rx_descriptors) : "");
    for (const char* name : {"rx-usecs", "tx-usecs", "rx-frames", "adaptive-rx",
                             "napi_defer_hard_irqs", "gro_flush_timeout", "threaded"})
        add(name, read_setting(interface, name));
    add("gro", read_setting(interface, "feature:rx-gro"));
    return settings;
}

} // namespace wirelat
