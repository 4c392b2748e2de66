// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/run/threads.hpp"
#include "user/system/handles.hpp"

namespace wirelat {

/// Runs latency-breakdown on this process's traffic.
class Breakdown {
public:
    /// Returns once it is recording. With no `recording` to keep, it uses a temporary file.
    Breakdown(uint16_t port, std::string recording, const Cpus& cpus);
    Breakdown(const Breakdown&) = delete;
    ~Breakdown();

    /// Ends the recording, and returns its report.
    std::string report(bool json);

private:
    struct Child {
        pid_t pid = 0;
        Descriptor output;
    };

    [[nodiscard]] Child start(std::vector<std::string> words, int stream) const;
    static std::string finish(Child& child);
    void clean_up() noexcept;

    std::vector<unsigned> cpus_;
    std::string folder_;
    std::string recording_;
    Child recorder_;
};

} // namespace wirelat
