// SPDX-License-Identifier: MIT
#include "user/preload/receive.hpp"

#include "user/preload/control_messages.hpp"
#include "user/preload/patience.hpp"
#include "user/preload/real.hpp"
#include "user/system/socket_options.hpp"

#include <climits>

namespace wirelat::preload {
namespace {

/// The kernel refuses the others before it looks for a datagram, or reads another queue.
bool is_plain(const msghdr& message, int flags)
{
    if ((flags & MSG_ERRQUEUE) != 0 || message.msg_iovlen > IOV_MAX ||
        (message.msg_iov == nullptr && message.msg_iovlen != 0) ||
        (message.msg_name != nullptr && message.msg_namelen > INT_MAX))
        return false;
    return std::ranges::all_of(std::span(message.msg_iov, message.msg_iovlen),
                               [](const iovec& part) { return part.iov_len <= SSIZE_MAX; });
}

ssize_t scatter(std::span<const uint8_t> payload, const msghdr& message)
{
    size_t copied = 0;
    for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) {
        const size_t length = std::min(part.iov_len, payload.size() - copied);
        if (length == 0)
            continue;
        if (part.iov_base == nullptr)
            return -EFAULT;
        std::memcpy(part.iov_base, &payload[copied], length);
        copied += length;
    }
    return static_cast<ssize_t>(copied);
}

void write_sender(msghdr& message, int family, const wirelat_path& path)
{
    const auto write = [&](const auto& name) {
        std::memcpy(message.msg_name, &name, std::min<size_t>(message.msg_namelen, sizeof name));
        message.msg_namelen = sizeof name;
    };
    if (family == AF_INET) {
        write(sockaddr_in{
            AF_INET, htons(path.remote_port), {to_address(path.remote_address).word[3]}});
        return;
    }

    sockaddr_in6 name{AF_INET6, htons(path.remote_port)};
    std::memcpy(&name.sin6_addr, path.remote_address, sizeof name.sin6_addr);
    name.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(&name.sin6_addr) ? stack->lane()->ifindex() : 0;
    write(name);
}

/// One receive call. Its results are lengths, or negative errno values.
class Receive {
public:
    /// With `leaves_error`, one that has just come is left for the next call.
    Receive(int fd, msghdr& message, int flags, bool leaves_error)
        : fd_(fd), message_(message), flags_(flags), leaves_error_(leaves_error)
    {
    }

    ssize_t run()
    {
        while (true) {
            Sleep sleep;
            const Step step = look(sleep);
            if (step == Step::done)
                return result_;
            if (is_interrupted())
                return -EINTR;

            if (step != Step::spin) {
                result_ = step == Step::sleep ? sleep_in_kernel() : read_kernel(MSG_DONTWAIT);
                if (result_ != -EAGAIN || (step == Step::sleep && !was_woken_in_vain_))
                    return result_;
            }
            if (step != Step::sleep &&
                !patience_.spin(sight_, step == Step::ask_kernel || is_wary_))
                return -EAGAIN;
        }
    }

private:
    enum class Step : uint8_t { done, spin, ask_kernel, sleep };

    Step finish(ssize_t result)
    {
        result_ = result;
        return Step::done;
    }

    Step look(Sleep& sleep)
    {
        const Locked lock;
        if (!socket_ && !begin())
            return finish(-EBADF);
        Socket& socket = *socket_;
        stack->look();
        if (socket.is_closed())
            return finish(-EBADF);
        fd_ = socket.fd();
        stack->examine(socket);

        // As in the kernel, an error comes before any datagram.
        const bool is_error_new = socket.door && socket.door->has_new_error();
        if (socket.has_error() && (!leaves_error_ || is_error_new)) {
            const int code = leaves_error_ ? EAGAIN : get_option<int>(fd_, SOL_SOCKET, SO_ERROR);
            if (code != 0)
                return finish(-code);
        }

        const bool sleeps = !socket.door || patience_.would_sleep();
        if (sleeps && socket.first == nullptr)
            stack->shut(socket);
        const bool is_calm = !sleeps && stack->attend(socket);
        if (socket.first != nullptr)
            return finish(deliver(socket));

        if (sleeps) {
            sleep.add(socket_);
            return Step::sleep;
        }
        sight_ = stack->sight();
        is_wary_ = socket.is_wary();
        return is_calm ? Step::spin : Step::ask_kernel;
    }

    bool begin()
    {
        socket_ = stack->socket_at(fd_);
        if (!socket_)
            return false;
        if (Lane* lane = stack->lane())
            entered_ = lane->stamps().enter();

        if ((flags_ & MSG_DONTWAIT) == 0) {
            if (!socket_->receive_timeout)
                socket_->receive_timeout = read_receive_timeout(fd_);
            timeout_ = *socket_->receive_timeout;
        }
        patience_ = Patience(timeout_);
        return true;
    }

    ssize_t deliver(Socket& socket)
    {
        Lane& lane = *stack->lane();
        const Datagram& datagram = *socket.first;
        const wirelat_packet& packet = datagram.packet;
        const ssize_t copied = scatter({packet.data, packet.length}, message_);
        if (copied >= 0) {
            message_.msg_flags = (flags_ & MSG_CMSG_CLOEXEC) |
                                 (std::cmp_less(copied, packet.length) ? MSG_TRUNC : 0);
            if (message_.msg_name != nullptr)
                write_sender(message_, socket.family, packet.path);
            write_control_messages(message_, socket.traits, datagram, lane.ifindex(),
                                   load(stack->bulletin().sole_ipv4));
        }
        const ssize_t result = copied >= 0 && (flags_ & MSG_TRUNC) != 0 ? packet.length : copied;

        if ((flags_ & MSG_PEEK) == 0) {
            lane.stamps().speak_for(socket.traits.local.port, socket.serves);
            lane.stamps().received(entered_, {&packet, 1},
                                   entered_ != 0 && socket.unread == 1 && !lane.has_frames());
            socket.counts->fast_received++;
            lane.drop_first(socket);
        }
        thread.note_traffic();
        return result;
    }

    [[nodiscard]] bool is_interrupted() const
    {
        if (timeout_ == 0 || thread.caught.load(std::memory_order_relaxed) == 0)
            return false;
        return !all_restart(thread.caught.exchange(0)) || timeout_ != never;
    }

    ssize_t read_kernel(int further_flags)
    {
        const int saved_errno = errno;
        const ssize_t length = REAL(recvmsg)(fd_, &message_, flags_ | further_flags);
        if (length < 0)
            return -std::exchange(errno, saved_errno);

        const Locked lock;
        stack->note_kernel_receives(*socket_, (flags_ & MSG_PEEK) == 0 ? 1 : 0);
        return length;
    }

    ssize_t sleep_in_kernel()
    {
        was_woken_in_vain_ = false;
        if (timeout_ == never || !patience_.has_spun())
            return read_kernel(0);

        // The kernel would wait for the whole of SO_RCVTIMEO again.
        pollfd source{.fd = fd_, .events = POLLIN};
        const timespec left = to_timespec(patience_.left());
        const int ready = REAL(ppoll)(&source, 1, &left, nullptr);
        if (ready <= 0)
            return ready == 0 ? -EAGAIN : -errno;
        was_woken_in_vain_ = patience_.left() != 0;
        return read_kernel(MSG_DONTWAIT);
    }

    int fd_;
    msghdr& message_;
    int flags_;
    bool leaves_error_;
    bool was_woken_in_vain_ = false;
    bool is_wary_ = false;
    std::shared_ptr<Socket> socket_;
    Nanos entered_ = 0;
    Nanos timeout_ = 0;
    Patience patience_{0};
    Sight sight_{};
    ssize_t result_ = 0;
};

/// Nothing unless the socket is wholly the kernel's, which then takes the batch in one call.
std::optional<int> receive_batch_from_kernel(int fd, mmsghdr* messages, unsigned count, int flags,
                                             timespec* timeout)
{
    Sleep sleep;
    std::shared_ptr<Socket> socket;
    {
        const Locked lock;
        stack->follow();
        socket = stack->socket_at(fd);
        if (!socket)
            return std::nullopt;
        stack->examine(*socket);
        if (socket->door || socket->first != nullptr)
            return std::nullopt;
        sleep.add(socket);
    }

    const int received = REAL(recvmmsg)(fd, messages, count, flags, timeout);
    if (received > 0 && (flags & MSG_PEEK) == 0) {
        const Locked lock;
        stack->note_kernel_receives(*socket, received);
    }
    return received;
}

} // namespace

ssize_t receive_message(int fd, msghdr& message, int flags)
{
    if (!is_plain(message, flags))
        return REAL(recvmsg)(fd, &message, flags);
    pthread_testcancel();
    const ssize_t result = Receive(fd, message, flags, false).run();
    return result < 0 ? fail(static_cast<int>(-result)) : result;
}

int receive_messages(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout)
{
    if (messages == nullptr || count == 0 || !is_plain(messages->msg_hdr, flags) ||
        (timeout != nullptr && !is_valid(*timeout)))
        return REAL(recvmmsg)(fd, messages, count, flags, timeout);
    if (const auto received = receive_batch_from_kernel(fd, messages, count, flags, timeout))
        return *received;

    pthread_testcancel();
    const Nanos began = timeout != nullptr ? now() : 0;
    const Nanos limit = timeout != nullptr ? to_nanos(*timeout) : 0;
    int received = 0;
    for (mmsghdr& message : std::span(messages, count)) {
        if (!is_plain(message.msg_hdr, flags))
            break;
        const ssize_t result =
            Receive(fd, message.msg_hdr, flags & ~MSG_WAITFORONE, received != 0).run();
        if (result < 0)
            return received != 0 ? received : fail(static_cast<int>(-result));
        message.msg_len = result;
        received++;
        flags |= (flags & MSG_WAITFORONE) != 0 ? MSG_DONTWAIT : 0;

        // The kernel too looks at the time only after each datagram.
        if (timeout != nullptr) {
            *timeout = to_timespec(std::max<Nanos>(0, limit - (now() - began)));
            if (to_nanos(*timeout) == 0)
                break;
        }
    }
    return received;
}

int next_length(int fd)
{
    const Locked lock;
    stack->look();
    const auto& socket = stack->socket_at(fd);
    if (!socket)
        return -1;
    stack->examine(*socket);
    stack->attend(*socket);
    return socket->first != nullptr ? static_cast<int>(socket->first->packet.length) : -1;
}

} // namespace wirelat::preload
