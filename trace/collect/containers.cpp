// SPDX-License-Identifier: MIT
#include "trace/collect/containers.hpp"

#include "user/system/files.hpp"

#include <sys/stat.h>

#include <filesystem>

namespace wirelat {
namespace {

std::map<uint32_t, std::string> read_named_namespaces()
{
    std::map<uint32_t, std::string> names;
    std::error_code absent;
    for (std::filesystem::directory_iterator entry("/run/netns", absent); entry != end(entry);
         entry.increment(absent))
        if (struct stat status = {}; stat(entry->path().c_str(), &status) == 0)
            names[status.st_ino] = entry->path().filename();
    return names;
}

std::string read_cgroup_name(uint32_t pid)
{
    const std::string path =
        read_line_after("0::", "/proc/" + std::to_string(pid) + "/cgroup").value_or("");
    return path.substr(path.rfind('/') + 1);
}

} // namespace

// The id stands alone, or as in docker-ID.scope, cri-containerd-ID.scope or libpod-ID.scope.
std::optional<std::string> container_id(std::string_view cgroup_name)
{
    constexpr size_t whole_id = 64;
    constexpr size_t short_id = 12;
    if (constexpr std::string_view unit = ".scope"; cgroup_name.ends_with(unit))
        cgroup_name.remove_suffix(unit.size());
    const std::string_view id =
        cgroup_name.substr(cgroup_name.find_last_not_of("0123456789abcdef") + 1);
    if (id.size() != whole_id)
        return std::nullopt;
    return std::string(id.substr(0, short_id));
}

const std::string& Containers::name_of(const wl_owner& owner)
{
    // A namespace's number passes to a new one.
    constexpr Nanos memory = 10 * second;
    const Nanos time = now();
    if (time >= forget_at_) {
        names_.clear();
        forget_at_ = time + memory;
    }

    const auto [entry, is_new] =
        names_.try_emplace({owner.cgroup, owner.cgroup == 0 ? owner.pid : 0, owner.netns});
    if (!is_new)
        return entry->second;

    if (time - namespaces_read_ > second / 2) {
        namespaces_ = read_named_namespaces();
        namespaces_read_ = time;
    }
    const std::string cgroup =
        owner.cgroup == 0 ? read_cgroup_name(owner.pid) : cgroup_names_(owner.cgroup);
    const auto netns = namespaces_.find(owner.netns);
    return entry->second =
               container_id(cgroup).value_or(netns == namespaces_.end() ? cgroup : netns->second);
}

} // namespace wirelat
