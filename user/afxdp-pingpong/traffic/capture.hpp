// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

#include <span>
#include <string>
#include <vector>

namespace wirelat {

/// A pcap or pcapng file, read into memory for replay.
class Capture {
public:
    static constexpr size_t most_bytes = size_t{4} << 30;

    /// Keeps whole Ethernet frames, or else the payloads of the UDP datagrams.
    Capture(const std::string& path, bool whole_frames);

    [[nodiscard]] size_t count() const { return gaps_.size(); }
    [[nodiscard]] std::span<const uint8_t> message(size_t index) const
    {
        return std::span(bytes_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
    }

    /// After each message. The last is the mean of the others.
    [[nodiscard]] std::span<const Nanos> gaps() const { return gaps_; }
    [[nodiscard]] uint32_t longest() const { return longest_; }

    /// What was left out or made up, as sentences for the user.
    std::vector<std::string> notes;

private:
    void add(std::span<const uint8_t> captured, size_t length, Nanos time);

    std::vector<uint8_t> bytes_;
    std::vector<size_t> starts_{0};
    std::vector<Nanos> gaps_;
    Nanos first_time_ = 0;
    Nanos last_time_ = 0;
    uint32_t longest_ = 0;
    uint64_t padded_ = 0;
};

} // namespace wirelat
