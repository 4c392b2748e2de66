// SPDX-License-Identifier: MIT
#include "user/preload/stack.hpp"

namespace wirelat::preload {

Sight Stack::sight()
{
    lane_->tidy();
    return {lane_.get(), version(), deliveries_, generation_};
}

uint32_t Stack::door_flags(const Socket& socket) const
{
    const Traits& traits = socket.traits;

    // With several addresses, the one that IP_PKTINFO gives for a group takes a route look-up.
    const bool takes_groups = socket.wants_groups && traits.notices_twins &&
                              (!traits.ipv4.reports_destination || load(bulletin_->sole_ipv4) != 0);
    return (traits.timestamp_type != 0 ? WL_DOOR_TIMED : 0) | (takes_groups ? WL_DOOR_GROUPS : 0) |
           (traits.is_exclusive ? WL_DOOR_EXCLUSIVE : 0);
}

bool Stack::reopen(Socket& socket)
{
    if (!socket.door)
        return false;

    Door& door = *socket.door;
    if (!door.is_calm()) {
        shut(socket);
        if (!door.settle([] { return now(); },
                         [&] { return (socket.poll_kernel() & POLLIN) == 0; })) {
            if (door.is_restless())
                remark(socket, "receives through the kernel while that keeps dropping packets for "
                               "it; see `nstat`");
            return false;
        }
    }
    if (!socket.has_sleepers()) {
        const uint32_t flags = door_flags(socket);
        door.open(flags);
        if (socket.wants_groups && (flags & WL_DOOR_GROUPS) == 0)
            remark(socket, socket.traits.notices_twins
                               ? "receives multicast through the kernel: it asks for IP_PKTINFO, "
                                 "and the interface has several IPv4 addresses"
                               : "receives multicast through the kernel: another socket could "
                                 "share its port unseen; do without SO_REUSEADDR and SO_REUSEPORT");
    }
    return true;
}

void Stack::shut(Socket& socket)
{
    if (socket.door && socket.door->is_open()) {
        lane_->shut(socket);
        note_change();
    }
}

void Stack::prepare_for_sleeper(Socket& socket)
{
    shut(socket);
    if (socket.first != nullptr)
        retire(socket);
}

void Stack::note_kernel_receives(Socket& socket, uint32_t count)
{
    socket.counts->kernel_received += count;
    if (!socket.is_closed() && socket.slot == no_slot)
        examine(socket);
    if (socket.door) {
        socket.door->note_kernel_reads(count);
        thread.note_traffic();
    }
}

void Stack::note_kernel_sends(Socket& socket, uint32_t count)
{
    if (socket.is_closed())
        return;

    // The first send binds it, even one that fails. While its ruling is put off its traits stay
    // unread, so later sends come here too, and find both flags set.
    if (socket.traits.local.port == 0)
        socket.has_stale_traits = socket.needs_ruling = true;
    socket.counts->kernel_sent += count;
    examine(socket);
    socket.kernel_sends_ahead += count;
    if (!socket.door)
        return;

    thread.note_traffic();
    if (socket.traits.hears_errors) {
        // An error from this host passes no XDP program.
        socket.door->be_wary();
        note_change();
    }
}

void Stack::ask_for_path(Socket& socket, const RouteQuery& query)
{
    // A server that answers each of many peers once would gain nothing, and pay for the asking.
    constexpr uint32_t worth_waiting_for = 4;
    constexpr uint32_t ask_again_after = 64;

    const Request request{.ask = Ask::route, .slot = socket.slot, .route = query};
    if (socket.path_misses < worth_waiting_for) {
        socket.path_misses++;
        keeper_.ask(request);
        return;
    }

    Miss& miss = misses_.at(PathTable::first_place(query) / PathTable::ways % misses_.size());
    if (miss.query != query)
        miss = {query, 0};
    else if (miss.count++ % ask_again_after == 0)
        keeper_.hint(request);
}

// The counts miss an error that came by another interface or from a timer, a datagram that was
// given up too soon, and a descriptor that was closed behind libc's back.
void Stack::audit()
{
    constexpr Nanos interval = 100 * millisecond;
    next_audit_ = now(CLOCK_MONOTONIC_COARSE) + interval;

    audited_.clear();
    for (const Socket* socket : lane_->members())
        audited_.push_back({.fd = socket->fd(), .events = POLLIN});
    audited_.push_back({.fd = keeper_.fd()});
    if (poll(audited_.data(), audited_.size(), 0) == 0 && keeper_)
        return;

    note_change();
    if (audited_.back().revents != 0)
        keeper_.close();
    audited_.pop_back();
    for (const auto [fd, asked, events] : audited_) {
        Socket& socket = *socket_at(fd);
        if ((events & POLLNVAL) != 0)
            forget(socket.fd());
        else if (!keeper_)
            retire(socket);
        else if (socket.door && (events & POLLERR) != 0)
            socket.door->be_wary();
        else if (socket.door && (events & POLLIN) != 0)
            socket.door->doubt();
    }
    close_lane_if_unused();

    // Without a keeper, the NIC is to be free as soon as the last datagram is read.
    next_audit_ = keeper_ ? next_audit_ : 0;
}

} // namespace wirelat::preload
