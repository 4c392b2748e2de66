// SPDX-License-Identifier: MIT
// A socket stays in the kernel's epoll set, which reports all but the datagrams that came by
// AF_XDP.
#include "user/preload/readiness.hpp"

#include <climits>

namespace wirelat::preload {
namespace {

constexpr uint32_t readable = EPOLLIN | EPOLLRDNORM;
constexpr uint32_t writable = EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND;

class EpollList {
public:
    static constexpr bool is_interruptible_at_once = false;

    EpollList(int fd, std::span<epoll_event> events) : fd_(fd), events_(events) {}

    Survey survey(bool opens)
    {
        if (!set_)
            set_ = stack->set_at(fd_);
        if (!set_)
            return {.needs_kernel = true};

        Survey survey{.has_doors = set_->quiet_at == stack->version()};
        if (!survey.has_doors) {
            for (Socket* socket : set_->sockets)
                for (const Watch& watch : socket->watches)
                    if (watch.set == set_.get())
                        survey.add(*socket, (watch.interest.events & readable) != 0,
                                   (watch.interest.events & writable) != 0, opens);
            if (survey.has_doors && !survey.needs_kernel && !survey.has_shut_doors)
                set_->quiet_at = stack->version();
        }
        survey.needs_kernel = survey.needs_kernel || set_->others > 0 || set_->is_inherited;
        return survey;
    }

    /// If ours do not fill the result, the kernel gets the room that they leave.
    bool is_our_turn()
    {
        kernel_room_ = events_.size();
        if (!set_ || !std::exchange(set_->owes_turn, false))
            return false;
        size_t due = 0;
        for_each_readable([&](const Socket& socket, const Watch& watch) {
            const uint32_t wanted = watch.interest.events;
            const bool kernel_lists_it = (wanted & writable) != 0 && (wanted & EPOLLET) == 0;
            due += is_due(socket, watch) && !kernel_lists_it ? 1 : 0;
        });
        if (due < events_.size())
            kernel_room_ -= due;
        return due >= events_.size();
    }

    void sleep_on(Sleep& sleep)
    {
        if (set_)
            sleep.add(set_);
    }

    bool has_ready()
    {
        bool found = false;
        for_each_readable([&](const Socket& socket, const Watch& watch) {
            found = found || is_due(socket, watch);
        });
        return found;
    }

    int ask_kernel(Nanos timeout, const sigset_t* mask)
    {
        const int room = static_cast<int>(std::exchange(kernel_room_, events_.size()));
        if (timeout == 0 || timeout == never)
            return REAL(epoll_pwait)(fd_, events_.data(), room, timeout == 0 ? 0 : -1, mask);
        return REAL(epoll_pwait2)(fd_, events_.data(), room, Timeout(timeout).get(), mask);
    }

    int add_ready(int kernel_count)
    {
        const std::span from_kernel = events_.first(kernel_count);
        size_t count = from_kernel.size();
        Socket* first_left_out = nullptr;
        ptrdiff_t its_watch = 0;
        for_each_readable([&](Socket& socket, Watch& watch) {
            const epoll_event& interest = watch.interest;
            const auto same = std::ranges::find_if(from_kernel, [&](const epoll_event& event) {
                return event.data.u64 == interest.data.u64;
            });
            if (same != from_kernel.end()) {
                same->events |= interest.events & readable;
            } else if (!is_due(socket, watch)) {
                return;
            } else if (count < events_.size()) {
                // Any edge reports all that holds, and the fast path always has room to send.
                const uint32_t error = socket.is_wary() ? socket.poll_kernel() & POLLERR : 0;
                events_[count++] = {(interest.events & (readable | writable)) | error,
                                    interest.data};
            } else if (!leave_edge_to_kernel(socket, watch)) {
                if (first_left_out == nullptr) {
                    first_left_out = &socket;
                    its_watch = &watch - socket.watches.data();
                }
                return;
            }
            watch.reported = socket.arrivals;
        });

        // Those that did not fit come first next time.
        if (first_left_out != nullptr) {
            std::vector<Socket*>& ready = stack->lane()->ready();
            std::ranges::rotate(ready, std::ranges::find(ready, first_left_out));
            std::vector<Watch>& watches = first_left_out->watches;
            std::ranges::rotate(watches, watches.begin() + its_watch);
            set_->owes_turn = from_kernel.size() == events_.size();
        }
        return static_cast<int>(count);
    }

private:
    static bool is_due(const Socket& socket, const Watch& watch)
    {
        return (watch.interest.events & EPOLLET) == 0 || watch.reported != socket.arrivals;
    }

    /// If the kernel has events for the socket too, one edge is to stand for both.
    [[nodiscard]] bool leave_edge_to_kernel(const Socket& socket, Watch& watch) const
    {
        const bool is_quiet = socket.door && socket.door->is_calm() && !socket.is_wary();
        return (watch.interest.events & EPOLLET) != 0 && !is_quiet && socket.poll_kernel() != 0 &&
               stack->socket_at(watch.fd).get() == &socket &&
               REAL(epoll_ctl)(fd_, EPOLL_CTL_MOD, watch.fd, &watch.interest) == 0;
    }

    template <typename Visit>
    void for_each_readable(Visit visit)
    {
        if (Lane* lane = stack->lane())
            for (Socket* socket : lane->ready())
                for (Watch& watch : socket->watches) // NOLINT(misc-const-correctness)
                    if (watch.set == set_.get() && (watch.interest.events & readable) != 0)
                        visit(*socket, watch);
    }

    int fd_;
    std::span<epoll_event> events_;
    size_t kernel_room_ = events_.size();
    std::shared_ptr<EpollSet> set_;
};

/// Counts a thread that sleeps on a set with no socket, as another thread may add one.
class PlainSleep {
public:
    explicit PlainSleep(int fd)
    {
        plain_sleepers(fd)++;
        thread.plain_sleep = fd;
    }

    PlainSleep(const PlainSleep&) = delete;
    ~PlainSleep() { plain_sleepers(std::exchange(thread.plain_sleep, -1))--; }
};

template <typename ByKernel>
[[gnu::noinline]] int wait_tracked(int fd, epoll_event* events, int room, Nanos timeout,
                                   const sigset_t* mask, ByKernel by_kernel)
{
    if (events == nullptr || room <= 0 || std::cmp_greater(room, INT_MAX / sizeof *events))
        return by_kernel();
    if (kind_of(fd) == Kind::plain_epoll) {
        const PlainSleep sleep(fd);
        if (kind_at(fd) == Kind::plain_epoll)
            return by_kernel();
    }
    EpollList list(fd, {events, static_cast<size_t>(room)});
    return Readiness(list, timeout, mask).wait();
}

template <typename ByKernel>
int wait(int fd, epoll_event* events, int room, Nanos timeout, const sigset_t* mask,
         ByKernel by_kernel)
{
    if (is(fd, Kind::epoll) ||
        (__libc_single_threaded == 0 && timeout != 0 && is(fd, Kind::plain_epoll)))
        return wait_tracked(fd, events, room, timeout, mask, by_kernel);
    return by_kernel();
}

int note_created(int fd)
{
    if (fd >= 0 && is_active()) {
        const Locked lock;
        stack->add_set(fd);
    }
    return fd;
}

void note_change(int set_fd, int operation, int fd, const epoll_event* interest)
{
    const Locked lock;
    EpollSet* set = stack->set_at(set_fd).get();
    Socket* socket = stack->socket_at(fd).get();
    if (socket == nullptr) {
        stack->give_up(fd, nested_set);
        if (set != nullptr && operation != EPOLL_CTL_MOD) {
            set->others += operation == EPOLL_CTL_ADD ? 1 : -1;
            stack->note_change();
        }
    } else if (set == nullptr) {
        stack->refuse(*socket, "it is in an epoll set that is nested, or came from elsewhere");
    } else if (operation == EPOLL_CTL_DEL) {
        stack->unwatch(*set, *socket, fd);
    } else {
        if ((interest->events & EPOLLONESHOT) != 0)
            stack->refuse(*socket, "it is watched with EPOLLONESHOT");
        stack->watch(*set, *socket, fd, *interest);
    }
}

} // namespace
} // namespace wirelat::preload

using namespace wirelat;
using namespace wirelat::preload;

INTERPOSED int epoll_create(int size) noexcept
{
    return note_created(REAL(epoll_create)(size));
}

INTERPOSED int epoll_create1(int flags) noexcept
{
    return note_created(REAL(epoll_create1)(flags));
}

INTERPOSED int epoll_ctl(int set, int operation, int fd, epoll_event* interest) noexcept
{
    const int result = REAL(epoll_ctl)(set, operation, fd, interest);
    if (result == 0 && (is_tracked(fd) || (operation != EPOLL_CTL_MOD && is_tracked(set))))
        note_change(set, operation, fd, interest);
    return result;
}

INTERPOSED int epoll_wait(int fd, epoll_event* events, int room, int timeout)
{
    return wait(fd, events, room, from_milliseconds(timeout), nullptr,
                [=] { return REAL(epoll_wait)(fd, events, room, timeout); });
}

INTERPOSED int epoll_pwait(int fd, epoll_event* events, int room, int timeout, const sigset_t* mask)
{
    return wait(fd, events, room, from_milliseconds(timeout), mask,
                [=] { return REAL(epoll_pwait)(fd, events, room, timeout, mask); });
}

INTERPOSED int epoll_pwait2(int fd, epoll_event* events, int room, const timespec* timeout,
                            const sigset_t* mask)
{
    const auto by_kernel = [=] { return REAL(epoll_pwait2)(fd, events, room, timeout, mask); };
    if (timeout != nullptr && !is_valid(*timeout))
        return by_kernel();
    return wait(fd, events, room, from_timespec(timeout), mask, by_kernel);
}
