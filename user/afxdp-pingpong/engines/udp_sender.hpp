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
    [[nodiscard]] bool was_refused() const { return refused_; }

private:
    [[nodiscard]] size_t segments_of(uint32_t size) const;
    int transmit(int socket, Messages drafts, size_t together);

    size_t segments_; ///< the most datagrams that may travel as one
    std::optional<uint32_t> batch_;
    bool refused_ = false;
    std::vector<uint8_t> room_;
    std::vector<Message> drafts_;
    std::vector<iovec> pieces_;
    std::vector<mmsghdr> headers_;
    alignas(cmsghdr) std::array<uint8_t, CMSG_SPACE(sizeof(uint16_t))> control_{};
};

} // namespace wirelat
