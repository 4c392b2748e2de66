// SPDX-License-Identifier: MIT
// A socket that two processes hold is the kernel's, since either may read it. So before a new
// process or program gets the descriptors, every socket goes back with its datagrams. The keeper
// lets it return once nobody else has it.
#include "user/preload/stack.hpp"

#include <dirent.h>

namespace wirelat::preload {

Stack::Stack(std::string whereabouts)
    : whereabouts_(std::move(whereabouts)), keeper_(whereabouts_), pid_(getpid())
{
    adopt(pid_);
    fstat(STDERR_FILENO, &standard_error_);

    if (const Owned<DIR, closedir> folder{opendir("/proc/self/fd")})
        while (const dirent* entry = readdir(folder.get()))
            if (entry->d_name[0] != '.')
                add_stranger(static_cast<int>(std::strtol(entry->d_name, nullptr, 10)),
                             "it was inherited through exec, with options that cannot be read");
}

void Stack::adopt(pid_t child)
{
    keeper_.tell({.ask = Ask::adopt, .number = static_cast<uint32_t>(child)});
}

void Stack::begin_spawn()
{
    for_each_socket([&](Socket& socket) {
        retire(socket);
        socket.exposures++;
    });
    for (const Entry& entry : entries_)
        if (entry.set)
            entry.set->is_inherited = true;

    spawning_++;
    has_children_ = true;
    note_change();
    close_lane_if_unused();
}

void Stack::end_spawn()
{
    spawning_ = std::max(spawning_ - 1, 0);
    for_each_socket([](Socket& socket) { socket.receive_timeout.reset(); });
    note_change();
}

void Stack::before_fork()
{
    begin_spawn();

    // Made now, so that the keeper knows of the child even if this process exits at once.
    if (keeper_)
        childs_keeper_ = KeeperLink(whereabouts_);
}

void Stack::after_fork_in_parent()
{
    childs_keeper_.close();
    end_spawn();
}

void Stack::after_fork_in_child()
{
    keeper_ = std::exchange(childs_keeper_, {});
    pid_ = getpid();
    adopt(pid_);
    lane_.reset();
    spinners = 0;
    note_change();
    spawning_ = 0;
    has_children_ = false;

    // The other threads are gone, and the slots are the parent's.
    for_each_socket([](Socket& socket) {
        socket.first = nullptr;
        socket.unread = socket.sleepers = 0;
        socket.leave_slot();
        socket.remarks.clear();
        socket.needs_ruling = true;
    });
    for (size_t fd = 0; fd < entries_.size(); fd++) {
        if (entries_[fd].set) {
            entries_[fd].set->sleepers = 0;
            plain_sleepers(fd) = 0;
        }
    }
}

void Stack::leave()
{
    // A child of clone() runs no fork handler, and may share this memory.
    if (getpid() != pid_)
        return;
    if (lane_)
        lane_->flush();
    has_said_farewell_ = true;
    keeper_.ask({.ask = Ask::leave});
}

} // namespace wirelat::preload
