// SPDX-License-Identifier: MIT
// sockperf's UDP messages: a big-endian header, and then bytes that the server sends back.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace wirelat::sockperf {

constexpr uint32_t header_size = 14;
constexpr uint32_t largest_message = 65507;

enum class Kind : uint8_t {
    request, ///< from a client that wants a reply
    one_way, ///< from a client that wants none, as in warm-up and throughput runs
    foreign, ///< a reply, or no sockperf message at all
};

Kind classify(std::span<const uint8_t> message);

/// Turns a request into its reply, in place.
void make_reply(std::span<uint8_t> request);

/// The sizes of a run's requests. Each follows from its sequence number, as its bytes do.
struct Sizes {
    uint32_t least;
    uint32_t most;

    /// Reads "64", "64B" or "14-1472".
    static Sizes parse(std::string_view text);

    [[nodiscard]] uint32_t of(uint64_t sequence) const;
};

void write_request(std::span<uint8_t> message, uint64_t sequence);

/// The sequence number of a reply whose length and every byte are as they should be.
std::optional<uint64_t> check_reply(std::span<const uint8_t> message, const Sizes& sizes);

} // namespace wirelat::sockperf
