// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engines/tcp_connection.hpp"

#include "user/system/socket_options.hpp"

#include <netinet/tcp.h>

namespace wirelat {

TcpConnection::TcpConnection(Descriptor socket, const wirelat_path& path)
    : socket_(std::move(socket)), path_(path)
{
    set_option(fd(), IPPROTO_TCP, TCP_NODELAY, 1, "turn off Nagle's algorithm");
}

void TcpConnection::stream()
{
    const timeval patience{.tv_usec = 100'000};
    check(setsockopt(fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience),
          "limit a send's wait");
    set_option(fd(), IPPROTO_TCP, TCP_NODELAY, 0, "turn on Nagle's algorithm");
    streams_ = true;
}

size_t TcpConnection::read(Messages messages)
{
    if (const size_t count = split(messages); count != 0 || failure_ != 0)
        return count;

    const std::span room = incoming_.room();
    const ssize_t size = recv(fd(), room.data(), room.size(), MSG_DONTWAIT);
    if (size > 0) {
        incoming_.add(size);
        return split(messages);
    }
    if (size == 0 || errno != EAGAIN)
        failure_ = size == 0 ? ECONNRESET : errno;
    return 0;
}

size_t TcpConnection::split(Messages messages)
{
    size_t count = 0;
    while (count < messages.size()) {
        const std::span bytes = incoming_.next();
        if (bytes.empty())
            break;
        messages[count++] = {
            .data = bytes.data(), .length = static_cast<uint32_t>(bytes.size()), .path = path_};
    }
    if (incoming_.is_broken())
        failure_ = EPROTO;
    return count;
}

void TcpConnection::write(Messages messages)
{
    // They lie in order, so closing the gaps overwrites none of them.
    uint8_t* start = messages[0].data;
    uint8_t* end = start;
    for (const Message& message : messages) {
        if (message.data != end)
            std::memmove(end, message.data, message.length);
        end += message.length;
    }
    if (is_drained())
        start += put({start, end});
    kept_.insert(kept_.end(), start, end);
}

bool TcpConnection::drain()
{
    if (!is_drained())
        kept_from_ += put(std::span(kept_).subspan(kept_from_));
    if (kept_from_ == kept_.size()) {
        kept_.clear();
        kept_from_ = 0;
    }
    return is_drained();
}

size_t TcpConnection::put(std::span<const uint8_t> bytes)
{
    const ssize_t size =
        send(fd(), bytes.data(), bytes.size(), (streams_ ? 0 : MSG_DONTWAIT) | MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN && errno != EINTR)
        failure_ = errno;
    return std::max<ssize_t>(size, 0);
}

} // namespace wirelat
