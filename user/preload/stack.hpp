// SPDX-License-Identifier: MIT
#pragma once

#include "user/preload/kinds.hpp"
#include "user/preload/lane.hpp"

#include <sys/stat.h>

namespace wirelat::preload {

/// Threads that may be reading the lane without the lock.
inline constinit std::atomic<int> spinners = 0;

/// What a thread saw under the lock. It spins, without the lock, until that is out of date.
struct Sight {
    const Lane* lane;
    Version version;
    uint32_t deliveries;
    uint32_t generation;
};

/// The library's state in one process. It needs the lock, except where it says otherwise.
///
/// stack.cpp has what each call does, descriptors.cpp the table, admission.cpp the dealings with
/// the keeper, and processes.cpp what a new process or image needs.
class Stack {
public:
    explicit Stack(std::string whereabouts);

    /// Catches up with the keeper, and returns the lane if this process has it.
    Lane* follow()
    {
        if (bulletin_ && load(bulletin_->generation) != generation_)
            hear_keeper();
        if (lane_ && now(CLOCK_MONOTONIC_COARSE) >= next_audit_)
            audit();
        return lane_.get();
    }

    /// As follow(), and it moves what has arrived to its sockets.
    void look()
    {
        if (Lane* lane = follow()) {
            knocks_ = lane->knocks();
            if (lane->pump())
                bump(deliveries_);
        }
    }

    [[nodiscard]] Lane* lane() const { return lane_.get(); }
    [[nodiscard]] Bulletin& bulletin() const { return *bulletin_; }
    [[nodiscard]] Version version() const { return {knocks_, changes_}; }

    /// For a thread that has found nothing, and is about to spin.
    Sight sight();

    /// For a thread that is counted in `spinners`, and needs no lock. The lane may have closed
    /// before it was counted, so the changes come first.
    [[nodiscard]] bool is_outdated(const Sight& sight) const
    {
        return load(changes_) != sight.version.changes || sight.lane->has_frames() ||
               sight.lane->knocks() != sight.version.knocks ||
               load(deliveries_) != sight.deliveries ||
               load(bulletin_->generation) != sight.generation;
    }

    /// Makes waits look at their sockets again.
    void note_change() { bump(changes_); }

    /// Brings a socket's traits and door up to date, unless it is too early to be worth it.
    void examine(Socket& socket)
    {
        if (socket.has_stale_traits || socket.needs_ruling)
            reexamine(socket);
    }

    /// For a call that wants the socket's datagrams: opens its door if it can. True if the kernel
    /// has none. Otherwise all that came by AF_XDP is in the socket's queue, and is older.
    bool attend(Socket& socket)
    {
        return socket.door &&
               ((socket.door->is_calm() && socket.door->is_open()) || reopen(socket));
    }

    /// Sends the socket's datagrams by the kernel, for a thread that will wait there.
    void shut(Socket& socket);

    /// For a thread that is in the kernel already, and can see only what is there.
    void prepare_for_sleeper(Socket& socket);

    void note_kernel_receives(Socket& socket, uint32_t count);
    void note_kernel_sends(Socket& socket, uint32_t count);

    /// After the kernel has sent to a destination that the bulletin lacks.
    void ask_for_path(Socket& socket, const RouteQuery& query);

    /// Tells the user, once, what of this socket's traffic goes by the kernel.
    void remark(Socket& socket, const char* text);

    void report_crowding();

    /// Leaves the socket to the kernel for good.
    void refuse(Socket& socket, std::string reason);

    /// Moves the socket and its datagrams to the kernel, until its next use.
    void retire(Socket& socket);

    /// The keeper makes these, since that takes privilege. -1 if it will not.
    int take_xdp_socket();
    [[nodiscard]] bool is_opening_lane() const { return is_opening_lane_; }

    // The table of descriptors. A look-up gives null for another kind.
    [[nodiscard]] const std::shared_ptr<Socket>& socket_at(int fd) const
    {
        return entry_at(fd).socket;
    }
    [[nodiscard]] const std::shared_ptr<EpollSet>& set_at(int fd) const { return entry_at(fd).set; }

    void add_socket(int fd, int family);
    void add_set(int fd);
    void add_copy(int original, int copy);

    /// Notes a descriptor that came from elsewhere, if it is a UDP socket.
    void add_stranger(int fd, const char* reason);

    /// For descriptors that are about to close.
    void forget(int fd);
    void forget_range(unsigned first, unsigned last);

    /// Leaves a socket, or each one in an epoll set, to the kernel for good.
    void give_up(int fd, const char* reason);

    void watch(EpollSet& set, Socket& socket, int fd, const epoll_event& interest);
    void unwatch(EpollSet& set, Socket& socket, int fd);

    // Around a call that gives the descriptors to another process, or another program.
    void begin_spawn();
    void end_spawn();
    void adopt(pid_t child);

    void before_fork();
    void after_fork_in_parent();
    void after_fork_in_child();
    void leave();

private:
    struct Entry {
        std::shared_ptr<Socket> socket;
        std::shared_ptr<EpollSet> set;
    };

    static void bump(uint32_t& count) { store(count, count + 1); }

    [[nodiscard]] const Entry& entry_at(int fd) const
    {
        return entries_[std::min<size_t>(static_cast<unsigned>(fd), entries_.size() - 1)];
    }

    /// Once for each descriptor.
    template <typename Visit>
    void for_each_socket(Visit visit)
    {
        for (const Entry& entry : entries_)
            if (entry.socket)
                visit(*entry.socket);
    }

    void enter(int fd, Entry entry);
    void mark_kind(const EpollSet& set);
    void close_socket(Socket& socket);

    bool reopen(Socket& socket);
    [[nodiscard]] uint32_t door_flags(const Socket& socket) const;
    void audit();

    [[nodiscard]] bool is_too_early_for(const Socket& socket) const;
    void close_account(Socket& socket);
    void reexamine(Socket& socket);
    void read_traits(Socket& socket);
    void seek_admission(Socket& socket);
    KeeperLink::Answer ask_for_ruling(Socket& socket);
    void open_lane(const KeeperLink::Answer& lease);
    void close_lane_if_unused();
    void hand_back(Socket& socket);
    void hear_keeper();
    void report_lost_keeper();

    std::unique_ptr<Lane> lane_;
    Mapping<Bulletin> bulletin_;
    uint32_t generation_ = 0;
    uint32_t knocks_ = 0;
    uint32_t changes_ = 0;
    uint32_t deliveries_ = 0;
    Nanos next_audit_ = 0;
    std::vector<Entry> entries_{1}; ///< by descriptor; the last is always empty

    std::vector<pollfd> audited_; ///< kept, because a signal handler's send may not allocate

    std::string whereabouts_;
    KeeperLink keeper_;
    KeeperLink childs_keeper_;
    pid_t pid_;
    struct stat standard_error_ = {};
    int spawning_ = 0;
    uint64_t brief_sockets_ = 0;
    bool has_children_ = false;
    bool is_opening_lane_ = false;
    bool has_said_farewell_ = false;
    bool has_reported_crowding_ = false;

    /// How often each of the last few destinations has been missed.
    struct Miss {
        RouteQuery query;
        uint32_t count;
    };
    std::array<Miss, 256> misses_{};
};

/// Null unless `wirelat run` started this process. It is never destroyed.
inline constinit Stack* stack = nullptr;

/// Whether the caller is a program under `wirelat run`, and not the library itself.
inline bool is_active()
{
    return stack != nullptr && !thread.is_inside;
}

/// Takes the lock.
inline void give_up_if_tracked(int fd, const char* reason)
{
    if (is_tracked(fd)) {
        const Locked lock;
        stack->give_up(fd, reason);
    }
}

} // namespace wirelat::preload
