// SPDX-License-Identifier: MIT
#include "user/system/process.hpp"

#include "user/system/error.hpp"
#include "user/system/text.hpp"

#include <linux/capability.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <filesystem>

namespace wirelat {
namespace {

std::atomic<bool> stop_signalled = false;

/// Processes and their descriptors come and go while we look.
template <typename Visit>
std::error_code for_each_entry(const std::string& folder, Visit visit)
{
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error); entry != end(entry);
         entry.increment(error))
        visit(entry->path());
    return error;
}

} // namespace

void catch_stop_signals()
{
    struct sigaction action = {};
    action.sa_handler = [](int) { request_stop(); };
    for (const int signal : {SIGINT, SIGTERM})
        sigaction(signal, &action, nullptr);

    // nohup asks for hang-ups to be ignored.
    struct sigaction hangup = {};
    sigaction(SIGHUP, nullptr, &hangup);
    if (hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, nullptr);
}

bool stop_requested()
{
    return stop_signalled.load(std::memory_order_relaxed);
}

void request_stop()
{
    stop_signalled = true;
}

std::vector<unsigned> allowed_cpus()
{
    cpu_set_t set;
    check(sched_getaffinity(0, sizeof set, &set), "read this thread's CPUs");
    std::vector<unsigned> cpus;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &set))
            cpus.push_back(cpu);
    return cpus;
}

void allow_cpus(std::span<const unsigned> cpus)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const unsigned cpu : cpus)
        CPU_SET(cpu, &set);
    if (sched_setaffinity(0, sizeof set, &set) != 0)
        throw Error(errno,
                    "cannot run on CPU {}: it is absent, offline or outside this cpuset; "
                    "`lscpu -e` lists the CPUs",
                    cpus.front());
}

bool has_capability(unsigned capability)
{
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    check(syscall(SYS_capget, &header, sets.data()), "read this process's capabilities");
    return (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
}

uint32_t namespace_id(const std::string& path)
{
    struct stat status = {};
    check(stat(path.c_str(), &status), "find the namespace " + printable(path));
    return static_cast<uint32_t>(status.st_ino);
}

std::vector<pid_t> list_processes()
{
    std::vector<pid_t> pids;
    const auto error = for_each_entry("/proc", [&](const std::filesystem::path& process) {
        const std::string name = process.filename();
        pid_t pid = 0;
        if (std::from_chars(name.data(), name.data() + name.size(), pid).ec == std::errc{})
            pids.push_back(pid);
    });
    if (error)
        throw Error(error.value(), "cannot list /proc: {}; mount it", error.message());
    return pids;
}

bool for_each_descriptor(pid_t pid,
                         const std::function<void(const std::string&, const std::string&)>& visit)
{
    bool is_refused = false;
    const auto error =
        for_each_entry(fmt::format("/proc/{}/fd", pid), [&](const std::filesystem::path& path) {
            std::error_code closed;
            const std::string target = std::filesystem::read_symlink(path, closed);
            is_refused = is_refused || closed == std::errc::permission_denied;
            if (!closed)
                visit(path, target);
        });
    return !is_refused && error != std::errc::permission_denied;
}

} // namespace wirelat
