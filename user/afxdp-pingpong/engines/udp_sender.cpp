// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engines/udp_sender.hpp"

#include "user/afxdp-pingpong/engines/kernel.hpp"

#include <netinet/udp.h>

#include <algorithm>

namespace wirelat {
namespace {

constexpr size_t room_size = size_t{256} << 10;
constexpr size_t default_batch = 64;

// The kernel's limit, before and since Linux 6.9.
constexpr size_t fewer_segments = 64;
constexpr size_t most_segments = 128;

} // namespace

UdpSender::UdpSender(const EngineOptions& options)
    : segments_(options.job == Job::send_alike ? most_segments : 1), batch_(options.batch),
      room_(room_size), drafts_(largest_batch), pieces_(largest_batch), headers_(largest_batch)
{
}

size_t UdpSender::segments_of(uint32_t size) const
{
    // With its headers, the whole must stay below what a device takes in one piece.
    constexpr size_t most_bytes = UINT16_MAX - WL_MAX_HEADERS;
    return size == 0 ? 1 : std::clamp<size_t>(most_bytes / size, 1, segments_);
}

Messages UdpSender::draft(size_t count, uint32_t size)
{
    const size_t most = batch_.value_or(segments() ? segments_of(size) : default_batch);
    return lay_out(room_, Messages(drafts_).first(std::min(count, most)), size);
}

size_t UdpSender::send(int socket, Messages drafts)
{
    const auto has_gap = [size = drafts[0].length](const Message& one, const Message& next) {
        return next.length != size || next.data != one.data + size;
    };
    const bool alike = std::ranges::adjacent_find(drafts, has_gap) == drafts.end();
    while (true) {
        const size_t together = alike ? std::min(segments_of(drafts[0].length), drafts.size()) : 1;
        if (const int sent = transmit(socket, drafts, together); sent >= 0)
            return std::min(sent * together, drafts.size());

        // An error that an earlier datagram drew is reported in place of sending this one.
        if (errno == ECONNREFUSED)
            troubles_.refused = true;
        else if (together > 1 && (errno == EINVAL || errno == EIO))
            segments_ = errno == EINVAL && together > fewer_segments ? fewer_segments : 1;
        else if (errno == EAGAIN || errno == EINTR)
            return 0;
        else
            return reject(together);
    }
}

// They count as sent and lost, as they would if the next hop had dropped them.
size_t UdpSender::reject(size_t count)
{
    troubles_.rejected += count;
    troubles_.rejection = errno;
    return count;
}

int UdpSender::transmit(int socket, Messages drafts, size_t together)
{
    if (drafts.size() == 1)
        return ::send(socket, drafts[0].data, drafts[0].length, MSG_DONTWAIT) < 0 ? -1 : 1;

    auto* control = reinterpret_cast<cmsghdr*>(control_.data());
    const uint16_t size = drafts[0].length;
    *control = {.cmsg_len = CMSG_LEN(sizeof size), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
    std::memcpy(CMSG_DATA(control), &size, sizeof size);

    unsigned calls = 0;
    for (size_t at = 0; at < drafts.size(); at += together, calls++) {
        pieces_[calls] = {drafts[at].data,
                          drafts[at].length * std::min(together, drafts.size() - at)};
        headers_[calls].msg_hdr = {.msg_iov = &pieces_[calls],
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = together > 1 ? control_.size() : 0};
    }
    return sendmmsg(socket, headers_.data(), calls, MSG_DONTWAIT);
}

} // namespace wirelat
