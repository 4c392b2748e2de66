// SPDX-License-Identifier: MIT
// How a socket gets onto the fast path, and off it again.
#include "user/preload/stack.hpp"

#include "user/system/text.hpp"

#include <sched.h>

namespace wirelat::preload {

bool Stack::is_too_early_for(const Socket& socket) const
{
    if (socket.slot != no_slot)
        return false;
    const uint64_t datagrams = socket.early.kernel_sent + socket.early.kernel_received;

    // A ruling costs more than a few datagrams gain, and some programs open a socket a request.
    constexpr uint32_t habit = 1000;
    if (brief_sockets_ >= habit)
        return datagrams < few_datagrams;

    // A parent that only waits for the next peer would keep the NIC from the child that serves one.
    return datagrams == 0 && has_children_ && !lane_ && socket.refusal.empty();
}

void Stack::close_account(Socket& socket)
{
    const Counts& counts = *socket.counts;
    const uint64_t datagrams =
        counts.fast_sent + counts.fast_received + counts.kernel_sent + counts.kernel_received;
    brief_sockets_ += datagrams != 0 && datagrams < few_datagrams ? 1 : 0;

    if (socket.slot != no_slot) {
        keeper_.tell({.ask = Ask::forget, .slot = socket.slot});
    } else if (bulletin_) {
        std::atomic_ref(bulletin_->brief.kernel_sent) += counts.kernel_sent;
        std::atomic_ref(bulletin_->brief.kernel_received) += counts.kernel_received;
    }
    socket.leave_slot();
}

void Stack::reexamine(Socket& socket)
{
    if (is_too_early_for(socket))
        return;
    if (socket.has_stale_traits)
        read_traits(socket);
    if (!socket.needs_ruling || spawning_ != 0)
        return;
    if (socket.traits.local.port != 0)
        seek_admission(socket);

    // Last, since retire() sets it.
    socket.needs_ruling = false;
}

void Stack::read_traits(Socket& socket)
{
    // Its flags depend on them, and its port may be changing.
    shut(socket);
    const Traits traits(socket.fd(), socket.family, socket.choices);

    // The lane knows it by its old port.
    if (traits.local.port != socket.traits.local.port)
        retire(socket);
    socket.traits = traits;
    socket.has_stale_traits = false;
    if (socket.door)
        socket.door->be_wary();
}

void Stack::seek_admission(Socket& socket)
{
    KeeperLink::Answer answer = ask_for_ruling(socket);
    if (answer.ruling == Ruling::lease) {
        open_lane(answer);
        answer = ask_for_ruling(socket);
    }
    if (answer.ruling != Ruling::fast || !lane_)
        retire(socket);
    else if (!socket.door)
        lane_->add(socket);
    audited_.reserve(lane_ ? lane_->members().capacity() + 1 : 0);
    note_change();
    if (!keeper_)
        report_lost_keeper();
}

KeeperLink::Answer Stack::ask_for_ruling(Socket& socket)
{
    if (!bulletin_) {
        const auto answer = keeper_.ask({.ask = Ask::bulletin});
        void* start = mmap(nullptr, sizeof(Bulletin), PROT_READ | PROT_WRITE, MAP_SHARED,
                           answer.carried.get(), 0);
        if (start == MAP_FAILED)
            return {};
        bulletin_ = Mapping<Bulletin>(static_cast<Bulletin*>(start), Unmapper{sizeof(Bulletin)});
    }

    auto answer = keeper_.ask({.ask = Ask::examine,
                               .wants_groups = socket.wants_groups,
                               .has_door = socket.door.has_value(),
                               .slot = socket.slot,
                               .number = socket.exposures},
                              socket.refusal, socket.fd());
    if (answer.slot != no_slot && socket.slot == no_slot) {
        socket.slot = answer.slot;
        socket.counts = &bulletin_->slots.at(answer.slot).counts;
        *socket.counts = socket.early;
    }
    return answer;
}

void Stack::open_lane(const KeeperLink::Answer& lease)
{
    is_opening_lane_ = true;
    try {
        lane_ = std::make_unique<Lane>(keeper_, lease.layout, lease.carried);
        has_children_ = false;
    } catch (const std::exception& error) {
        keeper_.tell({.ask = Ask::release}, error.what());
    }
    is_opening_lane_ = false;
}

int Stack::take_xdp_socket()
{
    const int fd = hide(keeper_.ask({.ask = Ask::xdp_socket}).carried).release();
    if (fd < 0)
        errno = EMFILE;
    return fd;
}

// Opening and closing the rings takes tens of milliseconds, so a process keeps them for its next
// socket, unless a child of its own may want them.
void Stack::close_lane_if_unused()
{
    if (!lane_ || !lane_->members().empty() || !lane_->ready().empty())
        return;

    bool has_sockets = false;
    for_each_socket([&](const Socket& socket) { has_sockets |= socket.slot != no_slot; });
    if (keeper_ && (!has_children_ || has_sockets))
        return;

    lane_->flush();
    note_change();
    std::atomic_thread_fence(std::memory_order_seq_cst);
    while (spinners != 0)
        sched_yield();
    lane_.reset();
    keeper_.tell({.ask = Ask::release});
}

void Stack::refuse(Socket& socket, std::string reason)
{
    if (!socket.refusal.empty())
        return;
    socket.refusal = std::move(reason);
    retire(socket);
    socket.needs_ruling = true;

    // The calls that follow may be ones that we do not see.
    examine(socket);
}

void Stack::retire(Socket& socket)
{
    if (!socket.door)
        return;

    lane_->remove(socket);
    lane_->await_departure();
    const int unused = 0;
    setsockopt(socket.fd(), SOL_SOCKET, SO_DETACH_FILTER, &unused, sizeof unused);
    hand_back(socket);
    keeper_.tell({.ask = Ask::retire, .slot = socket.slot});
    socket.needs_ruling = true;
    note_change();
}

// If the keeper cannot, they stay in the queue, where this process can still read them.
void Stack::hand_back(Socket& socket)
{
    while (socket.first != nullptr) {
        const std::span packet = socket.first->ip_packet();
        const std::string_view tail(reinterpret_cast<const char*>(packet.data()), packet.size());
        if (!keeper_.ask({.ask = Ask::hand_back, .slot = socket.slot}, tail).is_done)
            return;
        lane_->drop_first(socket);
    }
}

void Stack::hear_keeper()
{
    generation_ = load(bulletin_->generation);
    for_each_socket([&](Socket& socket) {
        if (socket.slot == no_slot ||
            !std::atomic_ref(bulletin_->slots.at(socket.slot).must_ask_again).exchange(false))
            return;

        // Another process may have had it, and changed it.
        socket.needs_ruling = socket.has_stale_traits = true;
        socket.receive_timeout.reset();
    });
    note_change();
}

void Stack::remark(Socket& socket, const char* text)
{
    if (std::ranges::find(socket.remarks, text) == socket.remarks.end()) {
        socket.remarks.push_back(text);
        keeper_.tell({.ask = Ask::remark, .slot = socket.slot}, text);
    }
}

void Stack::report_crowding()
{
    if (!std::exchange(has_reported_crowding_, true))
        keeper_.tell({.ask = Ask::remark}, "shares its CPU with a busy task, so it sleeps and the "
                                           "kernel wakes it; give it a CPU of its own");
}

void Stack::report_lost_keeper()
{
    // The program may have closed standard error, and opened something else there.
    struct stat status = {};
    if (std::exchange(has_said_farewell_, true) || fstat(STDERR_FILENO, &status) != 0 ||
        status.st_dev != standard_error_.st_dev || status.st_ino != standard_error_.st_ino)
        return;
    dprintf(STDERR_FILENO,
            "wirelat run: %s cannot reach the keeper, which has ended or is in another namespace, "
            "so its sockets stay with the kernel\n",
            printable(program_invocation_short_name).c_str());
}

} // namespace wirelat::preload
