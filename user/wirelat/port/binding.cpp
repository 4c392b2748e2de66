// SPDX-License-Identifier: MIT
#include "user/wirelat/port/binding.hpp"

#include "user/system/files.hpp"
#include "user/system/handles.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"
#include "user/wirelat/port/configuration.hpp"

#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include <filesystem>

namespace wirelat {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view stock_driver = "e1000e";

fs::path device_path(const std::string& slot)
{
    return fs::path("/sys/bus/pci/devices") / slot;
}

fs::path driver_path(std::string_view name)
{
    return fs::path("/sys/bus/pci/drivers") / name;
}

std::string read_attribute(const fs::path& path)
{
    return read_value(path).value_or("");
}

/// Returns 0, or the errno with which the kernel refused.
int write_attribute(const fs::path& path, std::string_view value)
{
    return write_value(path, value) ? 0 : errno;
}

void load_driver(std::string_view name)
{
    if (fs::exists(driver_path(name)))
        return;

    std::array<std::string, 3> words{"/sbin/modprobe", "--quiet", std::string(name)};
    const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data()};
    if (pid_t child = 0;
        posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0)
        waitpid(child, nullptr, 0);
    if (!fs::exists(driver_path(name)))
        throw Error(ENOENT, "cannot load {0}; install it, or see why with `modprobe {0}`", name);
}

/// Returns 0, or the errno with which the device was refused.
int rebind(const std::string& slot, std::string_view driver, std::string_view override)
{
    const fs::path device = device_path(slot);
    int refusal = write_attribute(device / "driver_override", override);
    if (refusal == 0 && fs::exists(device / "driver"))
        refusal = write_attribute(device / "driver/unbind", slot);
    return refusal != 0 ? refusal : write_attribute(driver_path(driver) / "bind", slot);
}

std::optional<Interface> find_in_slot(const std::string& slot)
{
    for (Interface& interface : list_interfaces())
        if (interface.kind.empty() && query_nic(interface).bus == slot)
            return std::move(interface);
    return std::nullopt;
}

Descriptor open_namespace(const char* path)
{
    return Descriptor(check(open(path, O_RDONLY | O_CLOEXEC), fmt::format("open {}", path)));
}

/// A new interface appears in the first network namespace, whichever the caller is in.
Interface fetch_from_slot(const std::string& slot, const std::string& name)
{
    if (const auto here = find_in_slot(slot))
        return *here;

    const Descriptor home = open_namespace("/proc/self/ns/net");
    check(setns(open_namespace("/proc/1/ns/net").get(), CLONE_NEWNET), "enter init's namespace");
    int refusal = ENODEV;
    if (const auto there = find_in_slot(slot))
        refusal =
            NetlinkRequest(RTM_SETLINK, 0, ifinfomsg{.ifi_index = static_cast<int>(there->index)})
                .add(IFLA_NET_NS_FD, home.get())
                .add(IFLA_IFNAME, name)
                .send();
    check(setns(home.get(), CLONE_NEWNET), "return to this namespace");

    if (const auto fetched = find_in_slot(slot))
        return *fetched;
    throw Error(refusal, "cannot bring the NIC at {} into this namespace: {}; use `ip link set`",
                slot, error_text(refusal));
}

} // namespace

bool needs_move(const Interface& interface, Driver driver)
{
    const NicDetails nic = query_nic(interface);
    if (driver == Driver::stock || nic.driver == our_driver)
        return driver == Driver::stock && nic.driver == our_driver;

    const std::string id = read_attribute(device_path(nic.bus) / "vendor") + ":" +
                           read_attribute(device_path(nic.bus) / "device");
    if (id != "0x8086:0x10d3" && id != "0x8086:0x10f6")
        throw Error(EOPNOTSUPP, "{}: not an Intel 82574L, which is all that {} drives; keep {}",
                    interface.label, our_driver,
                    nic.driver.empty() ? "its driver" : printable(nic.driver));
    return true;
}

Interface move_to_driver(const Interface& interface, Driver driver)
{
    const NicDetails nic = query_nic(interface);
    const std::string_view wanted = driver == Driver::ours ? our_driver : stock_driver;
    const fs::path override_path = device_path(nic.bus) / "driver_override";
    if (access(override_path.c_str(), W_OK) != 0)
        throw Error(errno, "{}: cannot write {}; run as root, outside any container",
                    interface.label, override_path.string());
    load_driver(wanted);

    const Configuration configuration(interface);
    std::string old_override = read_attribute(override_path);
    if (old_override == "(null)")
        old_override.clear();

    // Stopping halfway, as when the terminal hangs up, would leave the NIC without a driver.
    catch_stop_signals();
    const int refusal = rebind(nic.bus, wanted, driver == Driver::ours ? our_driver : "");
    if (const int second = refusal != 0 ? rebind(nic.bus, nic.driver, old_override) : 0)
        throw Error(second, "{}: neither {} nor {} takes {} now: {}; see `dmesg`", interface.label,
                    wanted, nic.driver, nic.bus, error_text(second));

    const Interface successor = fetch_from_slot(nic.bus, interface.name);
    configuration.apply_to(successor);
    if (refusal != 0)
        throw Error(refusal, "{}: {} refused it: {}; it is back on {}, and `dmesg` says why",
                    interface.label, wanted, error_text(refusal), nic.driver);
    return find_interface(successor.index);
}

} // namespace wirelat
