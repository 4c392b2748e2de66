// SPDX-License-Identifier: MIT
// libc's calls that make a socket or change it. The kernel does each, and we take note.
#include "user/preload/real.hpp"
#include "user/preload/receive.hpp"
#include "user/preload/stack.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <cstdarg>

namespace wirelat::preload {
namespace {

template <typename Change>
void with_socket(int fd, Change change)
{
    if (!is(fd, Kind::socket))
        return;
    const Locked lock;
    if (const auto& socket = stack->socket_at(fd)) {
        change(*socket);
        stack->note_change();
    }
}

/// What has passed the door by now would have been in the kernel's queue before the change.
void before_connect(Socket& socket, const sockaddr* name, socklen_t size)
{
    stack->shut(socket);
    if (socket.first == nullptr)
        return;

    // Afterwards the kernel may refuse them. So they go back now, unless that would put them behind
    // newer ones or cost multicast its hop count. They cannot stay if the socket loses its port.
    const bool loses_port = !socket.serves && name != nullptr && size >= sizeof name->sa_family &&
                            name->sa_family == AF_UNSPEC;
    if (loses_port || (!socket.wants_groups && (socket.poll_kernel() & POLLIN) == 0))
        stack->retire(socket);
}

void note_new_delivery(Socket& socket)
{
    socket.has_stale_traits = socket.needs_ruling = true;
    if (socket.door)
        socket.door->forget_conversations();
}

std::string option_refusal(int level, int option)
{
    return fmt::format("it uses socket option {} of level {}, which the fast path lacks", option,
                       level);
}

bool is_lane_opening()
{
    return thread.is_inside && stack != nullptr && stack->is_opening_lane();
}

} // namespace
} // namespace wirelat::preload

using namespace wirelat::preload;

INTERPOSED int socket(int family, int type, int protocol) noexcept
{
    // libxdp asks for these, and only the keeper has the privilege.
    if (family == AF_XDP && is_lane_opening())
        return stack->take_xdp_socket();

    const int fd = REAL(socket)(family, type, protocol);
    if (fd >= 0 && (family == AF_INET || family == AF_INET6) &&
        (type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_DGRAM &&
        (protocol == 0 || protocol == IPPROTO_UDP) && is_active()) {
        const Locked lock;
        stack->add_socket(fd, family);
    }
    return fd;
}

INTERPOSED int bind(int fd, const sockaddr* name, socklen_t size) noexcept
{
    const int result = REAL(bind)(fd, name, size);
    if (result == 0)
        with_socket(fd, [&](Socket& socket) {
            socket.serves = read_endpoint(name, size).value_or(Endpoint{}).port != 0;
            note_new_delivery(socket);
        });
    return result;
}

INTERPOSED int connect(int fd, const sockaddr* name, socklen_t size)
{
    with_socket(fd, [&](Socket& socket) { before_connect(socket, name, size); });
    const int result = REAL(connect)(fd, name, size);

    // Even one that fails may have bound it.
    with_socket(fd, note_new_delivery);
    return result;
}

INTERPOSED int shutdown(int fd, int how) noexcept
{
    with_socket(fd, [](Socket& socket) { stack->refuse(socket, "it was shut down"); });
    return REAL(shutdown)(fd, how);
}

INTERPOSED int setsockopt(int fd, int level, int option, const void* value, socklen_t size) noexcept
{
    // The keeper has done it, within its own limit on locked memory.
    if (level == SOL_XDP && option == XDP_UMEM_REG && is_lane_opening())
        return 0;
    if (!is(fd, Kind::socket))
        return REAL(setsockopt)(fd, level, option, value, size);

    // These would act on our own filter.
    const bool is_filter =
        level == SOL_SOCKET && (option == SO_ATTACH_FILTER || option == SO_DETACH_FILTER ||
                                option == SO_ATTACH_BPF || option == SO_LOCK_FILTER);
    const auto refuse = [&](Socket& socket) {
        stack->refuse(socket, option_refusal(level, option));
    };
    if (is_filter)
        with_socket(fd, refuse);

    // One that the kernel refuses changes nothing, and programs do try TCP's on any socket.
    const int result = REAL(setsockopt)(fd, level, option, value, size);
    const Effect effect = result == 0 ? effect_of(level, option) : Effect::none;
    with_socket(fd, [&](Socket& socket) {
        if (effect == Effect::unsupported) {
            refuse(socket);
        } else if (effect == Effect::timeout) {
            socket.receive_timeout.reset();
        } else if (effect == Effect::headers) {
            socket.choices.note(level, option, value, size);
            socket.has_stale_traits = true;

            // What arrives from now on needs its time.
            if (level == SOL_SOCKET)
                stack->shut(socket);
        } else if (effect != Effect::none) {
            socket.wants_groups = socket.wants_groups || effect == Effect::membership;
            note_new_delivery(socket);
        }
    });
    return result;
}

INTERPOSED int ioctl(int fd, unsigned long request, ...) noexcept
{
    va_list arguments;
    va_start(arguments, request);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);
    if (!is(fd, Kind::socket))
        return REAL(ioctl)(fd, request, argument);

    if (request == FIONREAD && argument != nullptr) {
        if (const int length = next_length(fd); length >= 0) {
            std::memcpy(argument, &length, sizeof length);
            return 0;
        }
    }
    with_socket(fd, [&](Socket& socket) {
        if (request == FIOASYNC)
            stack->refuse(socket, "it asks for SIGIO");
        else if (request == SIOCGSTAMP_OLD || request == SIOCGSTAMPNS_OLD ||
                 request == SIOCGSTAMP_NEW || request == SIOCGSTAMPNS_NEW)
            stack->refuse(socket, "it reads time stamps with SIOCGSTAMP");
    });
    const int result = REAL(ioctl)(fd, request, argument);
    if (request == FIONBIO)
        with_socket(fd, [](Socket& socket) { socket.receive_timeout.reset(); });
    return result;
}
