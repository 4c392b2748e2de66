// SPDX-License-Identifier: MIT
#include "user/doctor/host.hpp"

#include "user/system/error.hpp"
#include "user/system/ethtool.hpp"
#include "user/system/text.hpp"
#include "user/tuning/settings.hpp"

#include <algorithm>
#include <sstream>

namespace wirelat {
namespace {

void find_nic(Host& host, const std::string& name)
{
    if (host.files.is_live()) {
        const Interface interface = nic_beneath(find_interface(name));
        host.interface = interface;
        host.name = interface.name;
        host.nic = query_nic(interface);
        host.line_bits = query_link_mode(interface).value_or(LinkMode{}).speed * 1e6;
        if (!host.nic.bus.empty())
            host.device = host.files.resolve("/sys/bus/pci/devices/" + host.nic.bus);
    } else {
        host.name = trim(name);
        const std::string folder = "/sys/class/net/" + host.name;
        if (!host.files.has(folder))
            throw Error(
                ENODEV,
                "{} is not in that copy of a host; give the folder that holds its sys and proc",
                printable(folder));
        const std::string driver = host.files.resolve(folder + "/device/driver").value_or("");
        host.nic.driver = driver.substr(driver.rfind('/') + 1);
        host.line_bits = static_cast<double>(std::max<int64_t>(
                             host.files.number(folder + "/speed").value_or(0), 0)) *
                         1e6;
        host.device = host.files.resolve(folder + "/device");
    }
    host.label = printable(host.name);
    if (const auto node =
            host.device ? host.files.number(*host.device + "/numa_node") : std::nullopt;
        node >= 0)
        host.node = node;
}

} // namespace

Host::Host(const Examination& examination)
    : files(examination.root), for_latency(examination.profile == TuningProfile::latency),
      online(files.cpus("/sys/devices/system/cpu/online").value_or(CpuSet())),
      chosen(examination.cpus)
{
    if (const CpuSet absent = chosen & ~online; absent.any() && online.any())
        throw Error(EINVAL, "{} cannot be chosen; those online are {}", cpus_text(absent),
                    cpu_list_text(online));
    if (chosen.none())
        chosen = files.cpus("/sys/devices/system/cpu/isolated").value_or(CpuSet()) & online;
    for (const std::string& pid : files.numbered("/proc"))
        programs.push_back(files.text("/proc/" + pid + "/comm").value_or(""));
    if (!examination.interface.empty())
        find_nic(*this, examination.interface);
}

CpuSet Host::cpus_of_node(int64_t number) const
{
    return files.cpus(fmt::format("/sys/devices/system/node/node{}/cpulist", number))
        .value_or(CpuSet());
}

CpuSet Host::housekeeping(const CpuSet& among) const
{
    CpuSet quiet;
    for (const char* list : {"isolated", "nohz_full"})
        quiet |= files.cpus(std::string("/sys/devices/system/cpu/") + list).value_or(CpuSet());
    CpuSet siblings;
    for (const unsigned cpu : members(chosen))
        siblings |=
            files.cpus(cpu_folder(cpu) + "/topology/thread_siblings_list").value_or(CpuSet());

    const CpuSet free = among & online & ~chosen & ~quiet;
    return (free & ~siblings).any() ? free & ~siblings : free;
}

bool Host::runs(std::string_view program) const
{
    return std::ranges::find(programs, program) != programs.end();
}

std::optional<std::string> Host::boot_parameter(const std::string& parameter) const
{
    std::optional<std::string> value;
    std::istringstream words(files.text("/proc/cmdline").value_or(""));
    for (std::string word; words >> word && word != "--";)
        if (word == parameter || word.starts_with(parameter + '='))
            value = word.substr(std::min(word.size(), parameter.size() + 1));
    return value;
}

std::optional<std::string> Host::nic_value(const std::string& file) const
{
    return interface ? read_setting(*interface, file)
                     : files.text("/sys/class/net/" + name + '/' + file);
}

std::optional<int64_t> Host::nic_setting(const std::string& setting) const
{
    return interface ? leading_number(read_setting(*interface, setting).value_or(""))
                     : std::nullopt;
}

} // namespace wirelat
