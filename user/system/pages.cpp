// SPDX-License-Identifier: MIT
#include "user/system/pages.hpp"

#include <linux/mempolicy.h>
#include <linux/mman.h>
#include <sys/syscall.h>

#include <bitset>
#include <cstring>

namespace wirelat {
namespace {

constexpr size_t huge_page = size_t{2} << 20;
constexpr size_t most_nodes = 1024;

/// Null if the host has too little of that kind.
Mapping<uint8_t> try_pages(size_t size, const Placement& wish)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    if (wish.huge) {
        size = (size + huge_page - 1) / huge_page * huge_page;
        flags |= MAP_HUGETLB | MAP_HUGE_2MB;
    }
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (start == MAP_FAILED)
        return {nullptr, Unmapper{0}};
    Mapping<uint8_t> memory(static_cast<uint8_t*>(start), Unmapper{size});

    // Ordinary pages on the NIC's node serve it better than huge ones on another.
    if (wish.node && *wish.node < most_nodes) {
        const auto nodes = std::bitset<most_nodes>().set(*wish.node);
        syscall(SYS_mbind, start, size, wish.huge ? MPOL_BIND : MPOL_PREFERRED, &nodes,
                most_nodes + 1, 0);
    }

    // A child would need its own copy of every pinned page.
    madvise(start, size, MADV_DONTFORK);

    // Touching a huge page that is not to be had would raise SIGBUS.
    if (!wish.huge)
        std::memset(start, 0, size);
    else if (madvise(start, size, MADV_POPULATE_WRITE) != 0)
        memory.reset();
    return memory;
}

} // namespace

Pages map_pages(size_t size, const Placement& wish)
{
    Pages pages{try_pages(size, wish), {.huge = wish.huge}};
    if (!pages.memory && wish.huge)
        pages = {try_pages(size, {.node = wish.node}), {}};
    if (!pages.memory)
        throw Error(ENOMEM, "cannot map {} KiB of packet memory: {}", size / 1024,
                    error_text(errno));

    int node = 0;
    if (syscall(SYS_get_mempolicy, &node, nullptr, 0, pages.memory.get(),
                MPOL_F_NODE | MPOL_F_ADDR) == 0)
        pages.placement.node = node;
    return pages;
}

} // namespace wirelat
