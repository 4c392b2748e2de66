// SPDX-License-Identifier: MIT
// sockperf's messages: a big-endian header, and then bytes that the server sends back.
#pragma once

#include "bpf/sockperf.h"

#include <endian.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace wirelat::sockperf {

constexpr uint32_t header_size = sizeof(wl_sockperf_header);
constexpr uint32_t largest_message = 65507;

enum class Kind : uint8_t {
    request, ///< from a client that wants a reply
    one_way, ///< from a client that wants none
    warm_up, ///< likewise, and its sequence number means nothing
    reply,
    foreign, ///< no sockperf message at all
};

struct Header {
    Kind kind;
    uint64_t sequence;
};

/// For finding the ends of messages in a stream.
inline uint32_t declared_length(const uint8_t* header)
{
    return be32toh(reinterpret_cast<const wl_sockperf_header*>(header)->length);
}

inline Header read_header(std::span<const uint8_t> message)
{
    if (message.size() < header_size || declared_length(message.data()) != message.size())
        return {Kind::foreign, 0};

    const auto& wire = *reinterpret_cast<const wl_sockperf_header*>(message.data());
    const uint64_t sequence = be64toh(wire.sequence);
    switch (be16toh(wire.flags)) {
    case WL_SOCKPERF_REQUEST:
        return {Kind::request, sequence};
    case WL_SOCKPERF_FROM_CLIENT:
        return {Kind::one_way, sequence};
    case WL_SOCKPERF_FROM_CLIENT | WL_SOCKPERF_WARM_UP:
    case WL_SOCKPERF_REQUEST | WL_SOCKPERF_WARM_UP:
        return {Kind::warm_up, sequence};
    case WL_SOCKPERF_REPLY_WANTED:
        return {Kind::reply, sequence};
    default:
        return {Kind::foreign, 0};
    }
}

inline void write_header(std::span<uint8_t> message, uint64_t sequence, uint16_t flags)
{
    const wl_sockperf_header wire{htobe64(sequence), htobe16(flags), htobe32(message.size())};
    std::memcpy(message.data(), &wire, sizeof wire);
}

/// Turns a request into its reply, in place.
inline void make_reply(std::span<uint8_t> request)
{
    request[offsetof(wl_sockperf_header, flags) + 1] &= ~WL_SOCKPERF_FROM_CLIENT;
}

uint32_t parse_size(std::string_view text, uint32_t least = header_size);

/// The sizes of a run's messages. Each follows from its sequence number, as its bytes do.
struct Sizes {
    uint32_t least;
    uint32_t most;

    /// Reads "64", "64B" or "14-1472".
    static Sizes parse(std::string_view text);

    [[nodiscard]] bool is_mixed() const { return least != most; }
    [[nodiscard]] uint32_t of(uint64_t sequence) const
    {
        return is_mixed() ? mix(sequence) : least;
    }

private:
    [[nodiscard]] uint32_t mix(uint64_t sequence) const;
};

void write_request(std::span<uint8_t> message, uint64_t sequence);

/// The sequence number of a reply whose length and every byte are as they should be.
std::optional<uint64_t> check_reply(std::span<const uint8_t> message, const Sizes& sizes);

// Our one addition: a request that asks a sink how many messages it has received.
constexpr uint32_t query_size = header_size + 16;
void write_query(std::span<uint8_t> message, uint64_t sequence);
bool is_query(std::span<const uint8_t> message);
void answer_query(std::span<uint8_t> query, uint64_t received);

/// Nothing if the peer only sent the query back.
std::optional<uint64_t> read_answer(std::span<const uint8_t> reply);

} // namespace wirelat::sockperf
