// SPDX-License-Identifier: MIT
#include "trace/collect/scope.hpp"

#include "user/system/interface.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <linux/magic.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <filesystem>
#include <fstream>
#include <future>

namespace wirelat {
namespace {

bool is_on(const Descriptor& file, uint32_t filesystem_magic)
{
    struct statfs status = {};
    return fstatfs(file.get(), &status) == 0 && status.f_type == filesystem_magic;
}

std::string netns_path(const std::string& name)
{
    if (name.empty())
        return "/proc/self/ns/net";
    return name.find('/') == std::string::npos ? "/run/netns/" + name : name;
}

Descriptor open_netns(const std::string& name)
{
    Descriptor netns(open(netns_path(name).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!netns || !is_on(netns, NSFS_MAGIC) || ioctl(netns.get(), NS_GET_NSTYPE) != CLONE_NEWNET)
        throw Error(ENOENT,
                    "{}: no such network namespace; give a name from `ip netns list`, or a path "
                    "such as /proc/PID/ns/net",
                    printable(name));
    return netns;
}

uint32_t find_nic(const Filters& filters, const Descriptor& netns)
{
    // On a thread of its own, so that nothing needs to find its way back.
    const Interface interface = std::async(std::launch::async, [&] {
                                    if (!filters.namespaces.empty())
                                        check(setns(netns.get(), CLONE_NEWNET),
                                              "enter the network namespace, which needs root");
                                    return find_interface(filters.interface);
                                }).get();
    for (const char* kind : {"vlan", "bond", "bridge", "team", "macvlan", "ipvlan"})
        if (interface.kind == kind)
            throw Error(
                EINVAL,
                "{}: packets are stamped at the NIC beneath this {}; name that, or leave -i out",
                interface.label, kind);
    return interface.index;
}

/// Where a veth is the only way out, it is the NIC, and the host ends there.
bool is_in_container()
{
    bool has_veth = false;
    for (const Interface& interface : list_interfaces()) {
        if (interface.ethernet && interface.kind.empty())
            return false;
        has_veth = has_veth || interface.kind == "veth";
    }
    return has_veth;
}

} // namespace

Scope::Scope(const Filters& filters) : scope_{.pid = filters.pid, .port = filters.port}
{
    const bool has_interface = !filters.interface.empty();
    if (filters.namespaces.size() > (has_interface ? 1 : WL_MAX_NAMESPACES))
        throw Error(E2BIG, "too many --netns; give up to {}, or one with -i", WL_MAX_NAMESPACES);

    // An empty name stands for our own namespace.
    std::vector<std::string> names = filters.namespaces;
    scope_.confines_sockets = !names.empty() || (!has_interface && is_in_container()) ? 1 : 0;
    if (names.empty() && (has_interface || scope_.confines_sockets != 0))
        names.emplace_back();
    for (size_t index = 0; index < names.size(); index++) {
        const Descriptor netns = open_netns(names[index]);
        scope_.netns[index] = namespace_id(netns_path(names[index]));
        if (has_interface)
            scope_.ifindex = find_nic(filters, netns);
    }

    // Only a thread group's leader has a pidfd.
    if (filters.pid != 0 && !Descriptor(static_cast<int>(syscall(SYS_pidfd_open, filters.pid, 0))))
        throw Error(ESRCH, "no process has the id {}; `ps -e` lists them", filters.pid);

    if (!filters.cgroup.empty()) {
        cgroup_ = Descriptor(open(filters.cgroup.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (!cgroup_ || !is_on(cgroup_, CGROUP2_SUPER_MAGIC))
            throw Error(ENOENT,
                        "{}: not a cgroup v2 folder; give its whole path, as in "
                        "/sys/fs/cgroup/system.slice/NAME.service",
                        printable(filters.cgroup));
        cgroup_path_ = filters.cgroup;
        scope_.by_cgroup = 1;
    }
}

bool Scope::has_process(uint32_t pid) const
{
    if (scope_.pid != 0 && pid != scope_.pid)
        return false;
    if (cgroup_path_.empty())
        return true;

    std::error_code vanished;
    std::filesystem::recursive_directory_iterator entry(cgroup_path_, vanished);
    for (; entry != end(entry); entry.increment(vanished)) {
        if (entry->path().filename() != "cgroup.procs")
            continue;
        std::ifstream members(entry->path());
        for (uint32_t member = 0; members >> member;)
            if (member == pid)
                return true;
    }
    return false;
}

} // namespace wirelat
