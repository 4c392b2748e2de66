// SPDX-License-Identifier: MIT
// poll and select.
#include "user/preload/readiness.hpp"

#include <sys/select.h>

#include <bit>

extern "C" [[noreturn]] void __chk_fail();

namespace wirelat::preload {
namespace {

/// What the two have in common. `Self` gives for_each(visit), with a descriptor and whether it is
/// watched for reading and for writing.
template <typename Self>
class Descriptors {
public:
    static constexpr bool is_interruptible_at_once = true;
    [[nodiscard]] static bool is_our_turn() { return false; }

    Survey survey(bool opens)
    {
        Survey survey;
        self().clear();
        self().for_each([&](int fd, bool reads, bool writes) {
            if (Socket* socket = stack->socket_at(fd).get()) {
                survey.add(*socket, reads, writes, opens);
                return;
            }
            survey.needs_kernel = true;
            if (stack->set_at(fd))
                stack->give_up(fd, nested_set);
        });
        return survey;
    }

    void sleep_on(Sleep& sleep)
    {
        self().for_each([&](int fd, bool reads, bool) {
            if (const auto& socket = stack->socket_at(fd); socket && reads)
                sleep.add(socket);
        });
    }

    bool has_ready()
    {
        bool found = false;
        self().for_each(
            [&](int fd, bool reads, bool) { found = found || (reads && is_ready(fd)); });
        return found;
    }

protected:
    static bool is_any_ready()
    {
        return stack->lane() != nullptr && !stack->lane()->ready().empty();
    }

    static bool is_ready(int fd)
    {
        const Socket* socket = stack->socket_at(fd).get();
        return socket != nullptr && socket->first != nullptr;
    }

private:
    friend Self;
    Descriptors() = default;
    Self& self() { return static_cast<Self&>(*this); }
};

class PollList : public Descriptors<PollList> {
public:
    explicit PollList(std::span<pollfd> entries) : entries_(entries) {}

    template <typename Visit>
    void for_each(Visit visit) const
    {
        for (const pollfd& entry : entries_)
            if (entry.fd >= 0)
                visit(entry.fd, (entry.events & readable) != 0, (entry.events & writable) != 0);
    }

    void clear()
    {
        for (pollfd& entry : entries_)
            entry.revents = 0;
    }

    int ask_kernel(Nanos timeout, const sigset_t* mask)
    {
        if (timeout == 0 && mask == nullptr)
            return REAL(poll)(entries_.data(), entries_.size(), 0);
        return REAL(ppoll)(entries_.data(), entries_.size(), Timeout(timeout).get(), mask);
    }

    int add_ready(int count)
    {
        if (!is_any_ready())
            return count;

        // Comparing numbers is quicker than visiting each entry's socket.
        const Socket& first = *stack->lane()->ready().front();
        const int only =
            stack->lane()->ready().size() == 1 && first.fds.size() == 1 ? first.fd() : -1;
        for (pollfd& entry : entries_) {
            if ((only >= 0 ? entry.fd == only : is_ready(entry.fd)) &&
                (entry.events & readable) != 0) {
                count += entry.revents == 0 ? 1 : 0;
                entry.revents |= entry.events & readable;
            }
        }
        return count;
    }

private:
    static constexpr short readable = POLLIN | POLLRDNORM;
    static constexpr short writable = POLLOUT | POLLWRNORM | POLLWRBAND;

    std::span<pollfd> entries_;
};

/// The first `size` bits of an fd_set, which may be longer than FD_SETSIZE.
class Bits {
public:
    Bits(fd_set* set, int size)
        : words_(reinterpret_cast<unsigned long*>(set), set == nullptr ? 0 : words_for(size)),
          size_(size)
    {
    }

    static size_t words_for(int size) { return (static_cast<size_t>(size) + width - 1) / width; }

    [[nodiscard]] std::span<unsigned long> words() const { return words_; }
    [[nodiscard]] fd_set* get() const { return reinterpret_cast<fd_set*>(words_.data()); }

    /// False if it was set already.
    [[nodiscard]] bool set(int fd) const
    {
        unsigned long& word = words_[fd / width];
        return std::exchange(word, word | 1UL << fd % width) != word;
    }

    template <typename Visit>
    void for_each(Visit visit) const
    {
        for (size_t index = 0; index < words_.size(); index++)
            for (unsigned long word = words_[index]; word != 0; word &= word - 1)
                if (const int fd = index * width + std::countr_zero(word); fd < size_)
                    visit(fd);
    }

private:
    static constexpr int width = NFDBITS;

    std::span<unsigned long> words_;
    int size_;
};

using Sets = std::array<Bits, 3>; ///< to read, to write, and exceptions

/// The program's sets hold the answers, and copies hold the questions.
class SelectList : public Descriptors<SelectList> {
public:
    SelectList(int size, const Sets& answers)
        : size_(size), answers_(answers), words_(answers.size() * Bits::words_for(size))
    {
        for (size_t set = 0; set < answers_.size(); set++)
            std::ranges::copy(answers_.at(set).words(), question(set).words().begin());
    }

    template <typename Visit>
    void for_each(Visit visit)
    {
        for (size_t set = 0; set < answers_.size(); set++)
            question(set).for_each([&](int fd) { visit(fd, set == 0, set != 0); });
    }

    void clear()
    {
        for (const Bits& answer : answers_)
            std::ranges::fill(answer.words(), 0);
    }

    void restore()
    {
        for (size_t set = 0; set < answers_.size(); set++)
            std::ranges::copy(question(set).words(), answers_.at(set).words().begin());
    }

    int ask_kernel(Nanos timeout, const sigset_t* mask)
    {
        restore();
        return REAL(pselect)(size_, answers_[0].get(), answers_[1].get(), answers_[2].get(),
                             Timeout(timeout).get(), mask);
    }

    int add_ready(int count)
    {
        if (is_any_ready())
            question(0).for_each(
                [&](int fd) { count += is_ready(fd) && answers_[0].set(fd) ? 1 : 0; });
        return count;
    }

private:
    Bits question(size_t set)
    {
        return {answers_.at(set).get() == nullptr
                    ? nullptr
                    : reinterpret_cast<fd_set*>(&words_[set * Bits::words_for(size_)]),
                size_};
    }

    int size_;
    Sets answers_;
    std::vector<unsigned long> words_;
};

bool has_tracked(const pollfd* entries, nfds_t count)
{
    return entries != nullptr && count <= most_descriptors &&
           std::ranges::any_of(std::span(entries, count), is_tracked, &pollfd::fd);
}

[[gnu::noinline]] int wait_poll(std::span<pollfd> entries, Nanos timeout, const sigset_t* mask)
{
    PollList list(entries);
    return Readiness(list, timeout, mask).wait();
}

/// Nothing if none of the descriptors is ours. Leaves the time that is left in `timeout`.
std::optional<int> wait_select(int size, fd_set* reads, fd_set* writes, fd_set* exceptions,
                               Nanos& timeout, const sigset_t* mask)
{
    // Programs pass their descriptor limit with sets of the usual size, and the kernel reads no
    // further than its table reaches.
    if (size > FD_SETSIZE && is_active())
        size = std::min(size, std::max(FD_SETSIZE, descriptor_table_size()));
    if (size <= 0 || stack == nullptr)
        return std::nullopt;

    const Sets sets{Bits(reads, size), Bits(writes, size), Bits(exceptions, size)};
    bool is_ours = false;
    sets[0].for_each([&](int fd) { is_ours = is_ours || is_tracked(fd); });
    if (!is_ours)
        return std::nullopt;

    SelectList list(size, sets);
    Readiness readiness(list, timeout, mask);
    const int count = readiness.wait();
    if (count < 0)
        list.restore();
    timeout = readiness.left();
    return count;
}

} // namespace
} // namespace wirelat::preload

using namespace wirelat;
using namespace wirelat::preload;

INTERPOSED int poll(pollfd* entries, nfds_t count, int timeout)
{
    if (!has_tracked(entries, count))
        return REAL(poll)(entries, count, timeout);
    return wait_poll({entries, count}, from_milliseconds(timeout), nullptr);
}

INTERPOSED int ppoll(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask)
{
    if (!has_tracked(entries, count) || (timeout != nullptr && !is_valid(*timeout)))
        return REAL(ppoll)(entries, count, timeout, mask);
    return wait_poll({entries, count}, from_timespec(timeout), mask);
}

INTERPOSED int __poll_chk(pollfd* entries, nfds_t count, int timeout, size_t room)
{
    if (count > room / sizeof *entries)
        __chk_fail();
    return poll(entries, count, timeout);
}

INTERPOSED int __ppoll_chk(pollfd* entries, nfds_t count, const timespec* timeout,
                           const sigset_t* mask, size_t room)
{
    if (count > room / sizeof *entries)
        __chk_fail();
    return ppoll(entries, count, timeout, mask);
}

INTERPOSED int select(int size, fd_set* reads, fd_set* writes, fd_set* exceptions, timeval* timeout)
{
    if (timeout == nullptr || (timeout->tv_sec >= 0 && timeout->tv_usec >= 0)) {
        constexpr long microseconds = second / microsecond;
        Nanos span = never;
        if (timeout != nullptr)
            span = to_nanos(
                {std::min(timeout->tv_sec, never / second) + timeout->tv_usec / microseconds,
                 timeout->tv_usec % microseconds * microsecond});
        if (const auto count = wait_select(size, reads, writes, exceptions, span, nullptr)) {
            if (timeout != nullptr && span != never)
                *timeout = {span / second, span % second / microsecond};
            return *count;
        }
    }
    return REAL(select)(size, reads, writes, exceptions, timeout);
}

INTERPOSED int pselect(int size, fd_set* reads, fd_set* writes, fd_set* exceptions,
                       const timespec* timeout, const sigset_t* mask)
{
    if (timeout == nullptr || is_valid(*timeout)) {
        Nanos span = from_timespec(timeout);
        if (const auto count = wait_select(size, reads, writes, exceptions, span, mask))
            return *count;
    }
    return REAL(pselect)(size, reads, writes, exceptions, timeout, mask);
}
