// SPDX-License-Identifier: MIT
#include "user/wirelat/run/lease.hpp"

#include "user/system/libbpf_log.hpp"

#include <bpf/bpf.h>
#include <door_filter.skel.h>

namespace wirelat {
namespace {

Descriptor open_xdp_socket(const Site& site)
{
    Descriptor opened(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0));
    if (!opened)
        throw explain_registration(errno, 0);

    // Binding needs no privilege, and this keeps the program to our NIC.
    set_option(opened.get(), SOL_SOCKET, SO_BINDTOIFINDEX, static_cast<int>(site.nic.device.index),
               "tie an AF_XDP socket to its NIC");
    return opened;
}

Descriptor load_filter(const Steering& steering)
{
    const LibbpfLog quiet;
    const Owned<door_filter_bpf, door_filter_bpf__destroy> skeleton(door_filter_bpf__open());
    check(skeleton ? 0 : -1, "open the socket filter");
    for (bpf_map* map :
         {skeleton->maps.wl_board, skeleton->maps.wl_cookies, skeleton->maps.wl_delivered})
        check(bpf_map__reuse_fd(map, steering.map(bpf_map__name(map))),
              "share the XDP program's maps");
    check(door_filter_bpf__load(skeleton.get()), "load the socket filter");
    return duplicate(bpf_program__fd(skeleton->progs.wirelat_door));
}

} // namespace

Descriptor make_shared_file(const char* name, size_t size)
{
    constexpr std::string_view action = "create shared memory";
    Descriptor file(check(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), action));
    check(ftruncate(file.get(), static_cast<off_t>(size)), action);
    check(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL), action);
    return file;
}

Lease::Lease(Site& site)
    : site_(site), size_(size_t{site.frames_a_thread()} * site.shape.frame),
      frames_(make_shared_file("wirelat-frames", size_)), registered_(open_xdp_socket(site))
{
    // The kernel pins the pages, so it no longer needs this mapping.
    const auto memory = map_memory<uint8_t>(size_, frames_.get());

    // Newer kernels read a field from what older headers leave as padding.
    xdp_umem_reg region;
    std::memset(&region, 0, sizeof region);
    region.addr = reinterpret_cast<uintptr_t>(memory.get());
    region.len = size_;
    region.chunk_size = site.shape.chunk;
    if (setsockopt(registered_.get(), SOL_XDP, XDP_UMEM_REG, &region, sizeof region) != 0)
        throw explain_registration(errno, size_);
}

Lease::~Lease()
{
    if (is_claimed()) {
        remove_all_doors();
        end_epoch();
    }
}

preload::Layout Lease::layout() const
{
    const Nic& nic = site_.nic;
    preload::Layout layout{.device_index = nic.device.index,
                           .named_index = nic.named.index,
                           .tag_count = static_cast<uint32_t>(nic.tags.size()),
                           .shape = site_.shape,
                           .frame_count = static_cast<uint32_t>(size_ / site_.shape.frame),
                           .rings = site_.rings_plan(0),
                           .accepts_unfinished_checksums =
                               site_.station.accepts_unfinished_checksums,
                           .has_our_driver = site_.has_our_driver()};
    find_interface(nic.device.index).name.copy(layout.device.data(), layout.device.size() - 1);
    std::ranges::copy(nic.tags, layout.tags.begin());
    return layout;
}

Descriptor Lease::take_socket()
{
    return registered_ ? std::move(registered_) : open_xdp_socket(site_);
}

void Lease::add_queue_socket(Descriptor socket)
{
    if (queue_sockets_.size() < site_.nic.details.rx_queues)
        queue_sockets_.push_back(std::move(socket));
}

Descriptor Lease::claim()
{
    const std::vector<Descriptor> held = std::exchange(queue_sockets_, {});
    std::vector<int> sockets(held.size());
    std::ranges::transform(held, sockets.begin(), &Descriptor::get);
    site_.claim(sockets);
    frames_ = {};

    // A program that the user attached may have served a keeper that was killed.
    remove_all_doors();
    filter_ = load_filter(*site_.steering);
    const int map = site_.steering->map("wl_board");
    board_ = map_memory<wl_board>(sizeof(wl_board), map);
    board_->epoch = scramble(now());
    board_->limit = board_->taken = 0;
    board_->ifindex = site_.nic.named.index;
    return duplicate(map);
}

void Lease::add_door(uint32_t slot, uint64_t cookie, int socket)
{
    // The socket may have had another door, whose conversations must not count.
    wl_door& door = board_->doors[slot];
    door = {.epoch = static_cast<uint32_t>(scramble(now()))};

    check(bpf_map_update_elem(site_.steering->map("wl_cookies"), &cookie, &slot, BPF_ANY),
          "tell the XDP program of it");
    const int filter = filter_.get();
    if (setsockopt(socket, SOL_SOCKET, SO_ATTACH_BPF, &filter, sizeof filter) != 0) {
        const int code = errno;
        remove_door(slot, cookie);
        throw Error(code, "cannot attach a filter to it: {}", error_text(code));
    }
}

void Lease::remove_door(uint32_t slot, uint64_t cookie)
{
    bpf_map_delete_elem(site_.steering->map("wl_cookies"), &cookie);
    std::atomic_ref(board_->doors[slot].epoch)++;
}

void Lease::remove_all_doors() const
{
    const int map = site_.steering->map("wl_cookies");
    for (uint64_t cookie = 0; bpf_map_get_next_key(map, nullptr, &cookie) == 0;)
        bpf_map_delete_elem(map, &cookie);
}

void Lease::set_alone(uint32_t slot, bool is_alone)
{
    preload::store(board_->doors[slot].groups, is_alone ? WL_GROUPS_ALONE : WL_GROUPS_SHARED);
}

} // namespace wirelat
