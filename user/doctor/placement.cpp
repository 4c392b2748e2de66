// SPDX-License-Identifier: MIT
// Where the NIC, the chosen CPUs and the memory lie.
#include "user/doctor/checks.hpp"

namespace wirelat {
namespace {

constexpr const char* nodes_folder = "/sys/devices/system/node";

void check_node(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("placement.numa", Weight::high,
                             "From another NUMA node, each descriptor, frame and doorbell crosses "
                             "the link between the sockets.");
    const size_t nodes = host.files.numbered(nodes_folder, "node").size();
    if (nodes == 1) {
        check.is(Status::ok, "the host has one NUMA node");
        return;
    }
    if (!host.node) {
        check.is(Status::unknown, "the firmware names no node for {}", host.label);
        return;
    }

    const CpuSet near = host.cpus_of_node(*host.node);
    if (near.none() || check.lacks_cpus())
        return;
    if (const CpuSet far = host.chosen & ~near; far.any())
        check
            .is(Status::warn, "{} is on node {}, and {} on another", host.label, *host.node,
                cpus_text(far))
            .fix("Run the program on {}, or move the card to a slot of the other socket",
                 cpus_text(near));
    else
        check.is(Status::ok, "{} and {} are on node {}", host.label, cpus_text(host.chosen),
                 *host.node);
}

void check_huge_pages(Checks& checks)
{
    constexpr int64_t enough = 64;
    const Host& host = checks.host;
    Check check = checks.add(
        "placement.huge_pages", Weight::low,
        "Packet memory on huge pages takes fewer entries in the TLBs of the CPU and the IOMMU.");
    if (!host.node && host.files.numbered(nodes_folder, "node").size() != 1)
        return;
    const int64_t node = host.node.value_or(0);
    const std::string folder =
        fmt::format("{}/node{}/hugepages/hugepages-2048kB/", nodes_folder, node);
    const auto free = host.files.number(folder + "free_hugepages");
    const auto total = host.files.number(folder + "nr_hugepages");
    if (!free || !total)
        return;

    // Other programs lose that memory, so it is the administrator's to give.
    if (*free == 0)
        check.is(Status::warn, "node {} has no free 2 MiB page", node)
            .fix("echo {} > {}nr_hugepages", *total + enough, folder);
    else
        check.is(Status::ok, "node {} has {} free 2 MiB pages", node, *free);
}

void check_siblings(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add(
        "placement.smt", Weight::medium,
        "Two threads of one core share its caches and execution units, so each slows the other.");
    if (check.lacks_cpus())
        return;
    CpuSet siblings;
    for (const unsigned cpu : members(host.chosen)) {
        auto core = host.files.cpus(cpu_folder(cpu) + "/topology/thread_siblings_list");
        if (!core)
            return;
        siblings |= core->reset(cpu) & host.online;
    }

    const CpuSet isolated = host.files.cpus("/sys/devices/system/cpu/isolated").value_or(CpuSet());
    if (const CpuSet paired = siblings & host.chosen; paired.any())
        check.is(Status::warn, "{} share cores with each other", cpus_text(paired))
            .fix("Choose one thread of each core; `lscpu -e` lists them");
    else if (const CpuSet busy = siblings & ~isolated; busy.any())
        check.is(Status::warn, "other work may run on {}, in the same cores", cpus_text(busy))
            .fix("Add {} to isolcpus= and leave it idle, or boot with nosmt", cpu_list_text(busy));
    else
        check.is(Status::ok, "no other work runs in the cores of {}", cpus_text(host.chosen));
}

} // namespace

void check_placement(Checks& checks)
{
    if (checks.host.device)
        check_node(checks);
    check_huge_pages(checks);
    check_siblings(checks);
}

} // namespace wirelat
