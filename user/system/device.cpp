// SPDX-License-Identifier: MIT
#include "user/system/device.hpp"

#include <fmt/format.h>
#include <sys/mount.h>

#include <filesystem>
#include <sstream>

namespace wirelat {
namespace {

std::string pci_folder(const NicDetails& nic)
{
    return "/sys/bus/pci/devices/" + nic.bus;
}

/// A sysfs of this namespace that is attached nowhere. It needs CAP_SYS_ADMIN.
Descriptor mount_private_sysfs()
{
    const Descriptor context(fsopen("sysfs", FSOPEN_CLOEXEC));
    if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
        return {};
    return Descriptor(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
}

} // namespace

Descriptor open_sysfs_folder(const Interface& interface)
{
    const Descriptor root = mount_private_sysfs();
    const std::string path = (root ? "class/net/" : "/sys/class/net/") + interface.name;
    Descriptor folder(openat(root.get(), path.c_str(), O_PATH | O_CLOEXEC));
    if (!folder || read_value("ifindex", folder.get()) != std::to_string(interface.index) ||
        read_value("address", folder.get()) != fmt::format("{:02x}", fmt::join(interface.mac, ":")))
        return {};
    return folder;
}

std::optional<unsigned> numa_node_of(const NicDetails& nic)
{
    const int node = std::stoi(read_value(pci_folder(nic) + "/numa_node").value_or("-1"));
    return node < 0 ? std::nullopt : std::optional<unsigned>(node);
}

std::optional<uint64_t> count_interrupts(const NicDetails& nic)
{
    std::vector<std::string> numbers;
    std::error_code absent;
    for (const auto& entry :
         std::filesystem::directory_iterator(pci_folder(nic) + "/msi_irqs", absent))
        numbers.push_back(entry.path().filename());
    if (numbers.empty()) {
        const auto line = read_value(pci_folder(nic) + "/irq");
        if (!line)
            return std::nullopt;
        numbers.push_back(*line);
    }

    uint64_t total = 0;
    for (const std::string& number : numbers) {
        std::istringstream counts(
            read_value("/sys/kernel/irq/" + number + "/per_cpu_count").value_or(""));
        for (std::string count; std::getline(counts, count, ',');)
            total += std::stoull(count);
    }
    return total;
}

} // namespace wirelat
