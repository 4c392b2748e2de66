// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/engines/engine.hpp"
#include "user/afxdp-pingpong/traffic/splitter.hpp"
#include "user/system/handles.hpp"

namespace wirelat {

/// Carries sockperf's messages over a TCP connection, and does not block.
class TcpConnection {
public:
    TcpConnection(Descriptor socket, const wirelat_path& path);

    [[nodiscard]] int fd() const { return socket_.get(); }

    /// For a lone stream at full speed: segments are filled, and write() waits a while for room,
    /// since keeping the rest would copy it.
    void stream();

    /// Why it has ended, as an errno value, or 0.
    [[nodiscard]] int failure() const { return failure_; }

    /// Fills `messages` with whole ones, valid until the next call, and returns how many.
    size_t read(Messages messages);

    /// Whether a whole message waits here, where poll() does not see it.
    [[nodiscard]] bool has_message() const { return incoming_.has_message(); }

    /// Takes all of them, and keeps what the kernel has no room for. They may be moved.
    void write(Messages messages);

    /// True once nothing is kept.
    bool drain();
    [[nodiscard]] bool is_drained() const { return kept_.empty(); }

private:
    size_t split(Messages messages);
    size_t put(std::span<const uint8_t> bytes);

    Descriptor socket_;
    wirelat_path path_;
    int failure_ = 0;
    bool streams_ = false;
    sockperf::Splitter incoming_;
    std::vector<uint8_t> kept_;
    size_t kept_from_ = 0;
};

} // namespace wirelat
