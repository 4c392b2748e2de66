// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/engines/engine.hpp"

#include <sys/socket.h>

namespace wirelat {

/// Sends batches on connected UDP sockets, in as few trips down the stack as it may.
class UdpSender {
public:
    explicit UdpSender(const EngineOptions& options);

    Messages draft(size_t count, uint32_t size);
    size_t send(int socket, Messages drafts);

    [[nodiscard]] bool segments() const { return segments_ > 1; }

    /// What has gone wrong so far.
    [[nodiscard]] const EngineFacts& troubles() const { return troubles_; }

private:
    [[nodiscard]] size_t segments_of(uint32_t size) const;
    size_t reject(size_t count);
    int transmit(int socket, Messages drafts, size_t together);

    size_t segments_; ///< the most datagrams that may travel as one
    std::optional<uint32_t> batch_;
    EngineFacts troubles_;
    std::vector<uint8_t> room_;
    std::vector<Message> drafts_;
    std::vector<iovec> pieces_;
    std::vector<mmsghdr> headers_;
    alignas(cmsghdr) std::array<uint8_t, CMSG_SPACE(sizeof(uint16_t))> control_{};
};

} // namespace wirelat
