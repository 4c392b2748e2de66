// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engines/tcp_connection.hpp"

#include "user/afxdp-pingpong/traffic/sockperf.hpp"
#include "user/system/socket_options.hpp"

#include <netinet/tcp.h>

namespace wirelat {
namespace {

constexpr size_t read_size = size_t{256} << 10;
constexpr size_t longest_message = size_t{1} << 20; // as sockperf has it

} // namespace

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

    // A part of a message moves only when it must, or is small enough to cost nothing.
    const size_t part = end_ - begin_;
    if (begin_ != 0 && (part < read_size / 16 || incoming_.size() - end_ < read_size / 4)) {
        std::memmove(incoming_.data(), incoming_.data() + begin_, part);
        begin_ = 0;
        end_ = part;
    }
    if (incoming_.size() < part + read_size)
        incoming_.resize(part + 2 * read_size);

    // Among messages of one size, a read that ends between two leaves nothing to move.
    size_t room = std::min(read_size, incoming_.size() - end_);
    if (const size_t beyond = (part + room) % last_length_; beyond < room)
        room -= beyond;
    const ssize_t size = recv(fd(), &incoming_[end_], room, MSG_DONTWAIT);
    if (size > 0) {
        end_ += size;
        return split(messages);
    }
    if (size == 0 || errno != EAGAIN)
        failure_ = size == 0 ? ECONNRESET : errno;
    return 0;
}

bool TcpConnection::has_message() const
{
    return end_ - begin_ >= sockperf::header_size &&
           sockperf::declared_length(&incoming_[begin_]) <= end_ - begin_;
}

size_t TcpConnection::split(Messages messages)
{
    size_t count = 0;
    while (count < messages.size() && end_ - begin_ >= sockperf::header_size) {
        const uint32_t length = sockperf::declared_length(&incoming_[begin_]);
        if (length < sockperf::header_size || length > longest_message)
            failure_ = EPROTO;
        if (failure_ == EPROTO || length > end_ - begin_)
            break;
        messages[count++] = {.data = &incoming_[begin_], .length = length, .path = path_};
        begin_ += length;
        last_length_ = length;
    }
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
