// SPDX-License-Identifier: MIT
// libc's ways to send and receive.
#include "user/preload/control_messages.hpp"
#include "user/preload/real.hpp"
#include "user/preload/receive.hpp"
#include "user/preload/send.hpp"
#include "user/preload/stack.hpp"

#include <sys/sendfile.h>
#include <sys/uio.h>

#include <climits>

extern "C" [[noreturn]] void __chk_fail();

namespace wirelat::preload {
namespace {

ssize_t receive_from(int fd, void* buffer, size_t size, int flags, sockaddr* name,
                     socklen_t* name_size)
{
    iovec part{buffer, std::min<size_t>(size, INT_MAX)};
    const bool is_name_sound = name != nullptr && name_size != nullptr && *name_size <= INT_MAX;
    msghdr message{.msg_name = is_name_sound ? name : nullptr,
                   .msg_namelen = is_name_sound ? *name_size : 0,
                   .msg_iov = &part,
                   .msg_iovlen = 1};
    const ssize_t length = receive_message(fd, message, flags);
    if (length < 0 || name == nullptr)
        return length;

    // The kernel too finds this out only when the datagram is gone.
    if (!is_name_sound)
        return fail(name_size == nullptr ? EFAULT : EINVAL);
    *name_size = message.msg_namelen;
    return length;
}

/// readv() and writev() with no bytes leave the socket alone.
bool has_bytes(const iovec* parts, int count)
{
    return parts != nullptr && count > 0 && count <= IOV_MAX &&
           std::ranges::any_of(std::span(parts, count),
                               [](const iovec& part) { return part.iov_len != 0; });
}

msghdr message_of(const iovec* parts, int count)
{
    return {.msg_iov = const_cast<iovec*>(parts), .msg_iovlen = static_cast<size_t>(count)};
}

template <typename ByKernel>
ssize_t send_one(int fd, const msghdr& message, int flags, ByKernel by_kernel)
{
    mmsghdr only{.msg_hdr = message};
    if (send_fast(fd, {&only, 1}, flags) == 1)
        return only.msg_len;
    const ssize_t length = by_kernel();
    note_kernel_sends(fd, {&only, length < 0 ? 0U : 1U}, flags);
    return length;
}

// Out of line, so that a call on another descriptor needs no stack frame.
template <typename ByKernel>
[[gnu::noinline]] ssize_t send_to(int fd, const void* buffer, size_t size, int flags,
                                  const sockaddr* name, socklen_t name_size, ByKernel by_kernel)
{
    iovec part{const_cast<void*>(buffer), size};
    return send_one(fd,
                    {.msg_name = const_cast<sockaddr*>(name),
                     .msg_namelen = name_size,
                     .msg_iov = &part,
                     .msg_iovlen = 1},
                    flags, by_kernel);
}

bool has_control(const msghdr& message)
{
    return message.msg_controllen != 0 && is_active();
}

void give_up_passed(const msghdr& message)
{
    for_each_passed_descriptor(
        message, [](int fd) { give_up_if_tracked(fd, "it was passed to another process"); });
}

void note_passed(const msghdr& message)
{
    for_each_passed_descriptor(message, [](int fd) {
        const Locked lock;
        stack->add_stranger(fd, "it was passed from another process");
    });
}

void check_room(size_t size, size_t room)
{
    if (size > room)
        __chk_fail();
}

} // namespace
} // namespace wirelat::preload

using namespace wirelat::preload;

INTERPOSED ssize_t read(int fd, void* buffer, size_t size)
{
    if (!is(fd, Kind::socket) || size == 0)
        return REAL(read)(fd, buffer, size);
    return receive_from(fd, buffer, size, 0, nullptr, nullptr);
}

INTERPOSED ssize_t readv(int fd, const iovec* parts, int count)
{
    if (!is(fd, Kind::socket) || !has_bytes(parts, count))
        return REAL(readv)(fd, parts, count);
    msghdr message = message_of(parts, count);
    return receive_message(fd, message, 0);
}

INTERPOSED ssize_t recv(int fd, void* buffer, size_t size, int flags)
{
    if (!is(fd, Kind::socket))
        return REAL(recv)(fd, buffer, size, flags);
    return receive_from(fd, buffer, size, flags, nullptr, nullptr);
}

INTERPOSED ssize_t recvfrom(int fd, void* buffer, size_t size, int flags, sockaddr* name,
                            socklen_t* name_size)
{
    if (!is(fd, Kind::socket))
        return REAL(recvfrom)(fd, buffer, size, flags, name, name_size);
    return receive_from(fd, buffer, size, flags, name, name_size);
}

INTERPOSED ssize_t recvmsg(int fd, msghdr* message, int flags)
{
    if (is(fd, Kind::socket) && message != nullptr)
        return receive_message(fd, *message, flags);
    const ssize_t length = REAL(recvmsg)(fd, message, flags);
    if (length >= 0 && message != nullptr && has_control(*message))
        note_passed(*message);
    return length;
}

INTERPOSED int recvmmsg(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout)
{
    if (!is(fd, Kind::socket))
        return REAL(recvmmsg)(fd, messages, count, flags, timeout);
    return receive_messages(fd, messages, count, flags, timeout);
}

INTERPOSED ssize_t __read_chk(int fd, void* buffer, size_t size, size_t room)
{
    check_room(size, room);
    return read(fd, buffer, size);
}

INTERPOSED ssize_t __recv_chk(int fd, void* buffer, size_t size, size_t room, int flags)
{
    check_room(size, room);
    return recv(fd, buffer, size, flags);
}

INTERPOSED ssize_t __recvfrom_chk(int fd, void* buffer, size_t size, size_t room, int flags,
                                  sockaddr* name, socklen_t* name_size)
{
    check_room(size, room);
    return recvfrom(fd, buffer, size, flags, name, name_size);
}

INTERPOSED ssize_t write(int fd, const void* buffer, size_t size)
{
    const auto by_kernel = [=] { return REAL(write)(fd, buffer, size); };
    return is(fd, Kind::socket) ? send_to(fd, buffer, size, 0, nullptr, 0, by_kernel) : by_kernel();
}

INTERPOSED ssize_t writev(int fd, const iovec* parts, int count)
{
    const auto by_kernel = [=] { return REAL(writev)(fd, parts, count); };
    if (!is(fd, Kind::socket) || !has_bytes(parts, count))
        return by_kernel();
    return send_one(fd, message_of(parts, count), 0, by_kernel);
}

INTERPOSED ssize_t send(int fd, const void* buffer, size_t size, int flags)
{
    const auto by_kernel = [=] { return REAL(send)(fd, buffer, size, flags); };
    return is(fd, Kind::socket) ? send_to(fd, buffer, size, flags, nullptr, 0, by_kernel)
                                : by_kernel();
}

INTERPOSED ssize_t sendto(int fd, const void* buffer, size_t size, int flags, const sockaddr* name,
                          socklen_t name_size)
{
    const auto by_kernel = [=] { return REAL(sendto)(fd, buffer, size, flags, name, name_size); };
    return is(fd, Kind::socket) ? send_to(fd, buffer, size, flags, name, name_size, by_kernel)
                                : by_kernel();
}

INTERPOSED ssize_t sendmsg(int fd, const msghdr* message, int flags)
{
    const auto by_kernel = [=] { return REAL(sendmsg)(fd, message, flags); };
    if (is(fd, Kind::socket) && message != nullptr)
        return send_one(fd, *message, flags, by_kernel);
    if (message != nullptr && has_control(*message))
        give_up_passed(*message);
    return by_kernel();
}

INTERPOSED int sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags)
{
    const std::span all(messages, messages == nullptr ? 0 : std::min<unsigned>(count, IOV_MAX));
    if (!is(fd, Kind::socket) || all.empty()) {
        for (const mmsghdr& message : all)
            if (has_control(message.msg_hdr))
                give_up_passed(message.msg_hdr);
        return REAL(sendmmsg)(fd, messages, count, flags);
    }

    const int fast = static_cast<int>(send_fast(fd, all, flags));
    const std::span rest = all.subspan(fast);
    if (rest.empty())
        return fast;
    const int saved_errno = errno;
    const int slow = REAL(sendmmsg)(fd, rest.data(), rest.size(), flags);
    if (fast != 0)
        errno = saved_errno;
    note_kernel_sends(fd, rest.first(std::max(slow, 0)), flags);
    return fast == 0 ? slow : fast + std::max(slow, 0);
}

INTERPOSED ssize_t splice(int from, off64_t* from_offset, int to, off64_t* to_offset, size_t size,
                          unsigned flags)
{
    give_up_if_tracked(from, "it is read with splice()");
    give_up_if_tracked(to, "it is written with splice()");
    return REAL(splice)(from, from_offset, to, to_offset, size, flags);
}

INTERPOSED ssize_t sendfile(int to, int from, off_t* offset, size_t size) noexcept
{
    give_up_if_tracked(to, "it is written with sendfile()");
    return REAL(sendfile)(to, from, offset, size);
}

INTERPOSED ssize_t sendfile64(int to, int from, off64_t* offset, size_t size) noexcept
{
    return sendfile(to, from, offset, size);
}

INTERPOSED ssize_t preadv2(int fd, const iovec* parts, int count, off_t offset, int flags)
{
    give_up_if_tracked(fd, "it is read with preadv2()");
    return REAL(preadv2)(fd, parts, count, offset, flags);
}

INTERPOSED ssize_t preadv64v2(int fd, const iovec* parts, int count, off64_t offset, int flags)
{
    return preadv2(fd, parts, count, offset, flags);
}

INTERPOSED ssize_t pwritev2(int fd, const iovec* parts, int count, off_t offset, int flags)
{
    const auto by_kernel = [=] { return REAL(pwritev2)(fd, parts, count, offset, flags); };
    if (!is(fd, Kind::socket) || offset != -1 || !has_bytes(parts, count))
        return by_kernel();
    if (flags == 0)
        return send_one(fd, message_of(parts, count), 0, by_kernel);
    give_up_if_tracked(fd, "it is written with flags of pwritev2()");
    return by_kernel();
}

INTERPOSED ssize_t pwritev64v2(int fd, const iovec* parts, int count, off64_t offset, int flags)
{
    return pwritev2(fd, parts, count, offset, flags);
}
