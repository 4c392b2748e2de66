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
                                    if (!filters.netns.empty())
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

} // namespace

Scope::Scope(const Filters& filters) : scope_{.pid = filters.pid, .port = filters.port}
{
    if (!filters.netns.empty() || !filters.interface.empty()) {
        const Descriptor netns = open_netns(filters.netns);
        scope_.netns = namespace_id(netns_path(filters.netns));
        if (!filters.interface.empty())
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
