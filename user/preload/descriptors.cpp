// SPDX-License-Identifier: MIT
// Which descriptors lead to which sockets and epoll sets, and which sockets are in which sets.
#include "user/preload/stack.hpp"

#include "user/system/socket_options.hpp"

namespace wirelat::preload {

void Stack::enter(int fd, Entry entry)
{
    // What was there was closed behind libc's back.
    forget(fd);
    if (std::cmp_greater_equal(fd + 1, entries_.size()))
        entries_.resize(fd + 2);

    if (entry.socket) {
        entry.socket->fds.push_back(fd);
        kind_at(fd) = Kind::socket;
    } else {
        entry.set->fds.push_back(fd);
        mark_kind(*entry.set);
    }
    entries_[fd] = std::move(entry);
}

void Stack::mark_kind(const EpollSet& set)
{
    for (const int fd : set.fds)
        kind_at(fd) = set.sockets.empty() ? Kind::plain_epoll : Kind::epoll;
    note_change();
}

void Stack::add_socket(int fd, int family)
{
    if (std::cmp_less(fd, most_descriptors))
        enter(fd, {.socket = std::make_shared<Socket>(family)});
}

void Stack::add_set(int fd)
{
    if (std::cmp_less(fd, most_descriptors))
        enter(fd, {.set = std::make_shared<EpollSet>()});
}

void Stack::add_stranger(int fd, const char* reason)
{
    const int family = get_option<int>(fd, SOL_SOCKET, SO_DOMAIN);
    if ((family != AF_INET && family != AF_INET6) ||
        get_option<int>(fd, SOL_SOCKET, SO_TYPE) != SOCK_DGRAM ||
        get_option<int>(fd, SOL_SOCKET, SO_PROTOCOL) != IPPROTO_UDP)
        return;
    add_socket(fd, family);
    if (const auto& socket = socket_at(fd))
        socket->refusal = reason;
}

void Stack::add_copy(int original, int copy)
{
    if (std::cmp_greater_equal(copy, most_descriptors)) {
        give_up(original, "one of its descriptors is above 1,048,575");
        return;
    }
    if (const Entry& entry = entry_at(original); entry.socket || entry.set)
        enter(copy, entry);
    if (copy == STDIN_FILENO)
        give_up(copy, "it became standard input, which stdio reads unseen");
}

void Stack::forget(int fd)
{
    if (!socket_at(fd) && !set_at(fd))
        return;
    const Entry entry = std::exchange(entries_[fd], {});
    kind_at(fd) = Kind::ordinary;
    note_change();

    if (entry.socket) {
        std::erase(entry.socket->fds, fd);
        if (entry.socket->is_closed())
            close_socket(*entry.socket);
        return;
    }
    std::erase(entry.set->fds, fd);
    if (entry.set->fds.empty())
        for (Socket* socket : std::exchange(entry.set->sockets, {}))
            std::erase_if(socket->watches,
                          [&](const Watch& watch) { return watch.set == entry.set.get(); });
}

void Stack::forget_range(unsigned first, unsigned last)
{
    for (size_t fd = first; fd <= last && fd < entries_.size(); fd++)
        forget(static_cast<int>(fd));
}

void Stack::close_socket(Socket& socket)
{
    // If it lives on elsewhere, so do its places in the kernel's sets.
    const bool may_live_on = socket.exposures != 0 || !socket.refusal.empty();
    while (!socket.watches.empty()) {
        const Watch& watch = socket.watches.back();
        watch.set->others += may_live_on ? 1 : 0;
        unwatch(*watch.set, socket, watch.fd);
    }

    if (socket.door)
        lane_->remove(socket);
    while (socket.first != nullptr)
        lane_->drop_first(socket);
    close_account(socket);
    if (has_children_)
        close_lane_if_unused();
}

void Stack::give_up(int fd, const char* reason)
{
    if (const auto& socket = socket_at(fd))
        refuse(*socket, reason);

    if (const std::shared_ptr set = set_at(fd)) {
        for (Socket* socket : set->sockets)
            refuse(*socket, reason);
        while (!set->fds.empty())
            forget(set->fds.back());
    }
}

void Stack::watch(EpollSet& set, Socket& socket, int fd, const epoll_event& interest)
{
    unwatch(set, socket, fd);
    socket.watches.push_back({&set, fd, interest, socket.arrivals - 1});
    set.sockets.push_back(&socket);
    mark_kind(set);

    if (socket.has_sleepers())
        prepare_for_sleeper(socket);
}

void Stack::unwatch(EpollSet& set, Socket& socket, int fd)
{
    if (std::erase_if(socket.watches,
                      [&](const Watch& watch) { return watch.set == &set && watch.fd == fd; }) != 0)
        set.sockets.erase(std::ranges::find(set.sockets, &socket));
    mark_kind(set);
}

} // namespace wirelat::preload
