// SPDX-License-Identifier: MIT
#include "user/preload/kinds.hpp"

#include "user/system/files.hpp"

#include <sys/resource.h>
#include <sys/select.h>

namespace wirelat::preload {
namespace {

std::set<int>& hidden()
{
    // Never destroyed: other threads go on while the process exits.
    static auto& descriptors = *new std::set<int>;
    return descriptors;
}

} // namespace

int descriptor_table_size()
{
    const Locked lock;
    constexpr std::string_view label = "FDSize:";
    const std::string status = read_value("/proc/self/status").value_or("");
    const size_t at = status.find(label);
    return at == std::string::npos
               ? 0
               : static_cast<int>(std::strtol(&status[at + label.size()], nullptr, 10));
}

Descriptor hide(Descriptor low)
{
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const int floor = static_cast<int>(std::min<rlim_t>(FD_SETSIZE, limit.rlim_cur * 5 / 8));

    Descriptor high(fcntl(low.get(), F_DUPFD_CLOEXEC, floor));
    if (!high || std::cmp_greater_equal(high.get(), most_descriptors))
        return {};
    hidden().insert(high.get());
    kind_at(high.get()) = Kind::hidden;
    return high;
}

void unhide(int fd)
{
    hidden().erase(fd);
    kind_at(fd) = Kind::ordinary;
}

const std::set<int>& hidden_descriptors()
{
    return hidden();
}

} // namespace wirelat::preload
