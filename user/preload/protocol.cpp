// SPDX-License-Identifier: MIT
#include "user/preload/protocol.hpp"

namespace wirelat::preload {
namespace {

struct alignas(cmsghdr) OneDescriptor {
    std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

} // namespace

KeeperAddress::KeeperAddress(uint32_t ifindex)
    : size(fmt::format_to(&address.sun_path[1], "wirelat-run-{}", ifindex) -
           reinterpret_cast<char*>(&address))
{
}

bool send_message(int connection, std::span<const std::byte> head, std::string_view tail,
                  int carried, int flags)
{
    std::array parts{iovec{const_cast<std::byte*>(head.data()), head.size()},
                     iovec{const_cast<char*>(tail.data()), tail.size()}};
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    OneDescriptor control;
    if (carried >= 0) {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        *header = {.cmsg_len = CMSG_LEN(sizeof carried),
                   .cmsg_level = SOL_SOCKET,
                   .cmsg_type = SCM_RIGHTS};
        std::memcpy(CMSG_DATA(header), &carried, sizeof carried);
    }
    return TEMP_FAILURE_RETRY(sendmsg(connection, &message, flags | MSG_NOSIGNAL)) >= 0;
}

ssize_t receive_message(int connection, std::span<std::byte> head, std::span<char> tail,
                        Descriptor& carried)
{
    std::array parts{iovec{head.data(), head.size()}, iovec{tail.data(), tail.size()}};
    OneDescriptor control;
    msghdr message{.msg_iov = parts.data(),
                   .msg_iovlen = parts.size(),
                   .msg_control = &control,
                   .msg_controllen = CMSG_LEN(sizeof(int))};
    const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC));
    if (size < 0)
        return -1;

    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
        int fd = -1;
        std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
        carried = Descriptor(fd);
    }
    if (std::cmp_less(size, head.size())) {
        errno = EPIPE;
        return -1;
    }
    return size - std::ssize(head);
}

} // namespace wirelat::preload
