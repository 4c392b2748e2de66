// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/sockperf.hpp"

#include "user/measure/units.hpp"
#include "user/system/error.hpp"
#include "user/system/scramble.hpp"
#include "user/system/text.hpp"

#include <endian.h>

#include <cstring>

namespace wirelat::sockperf {
namespace {

constexpr uint16_t from_client = 1;
constexpr uint16_t reply_wanted = 2;
constexpr uint16_t warm_up = 4;

struct [[gnu::packed]] Header {
    uint64_t sequence;
    uint16_t flags;
    uint32_t length; ///< of the whole message
};
static_assert(sizeof(Header) == header_size);

std::optional<Header> read_header(std::span<const uint8_t> message)
{
    Header wire{};
    if (message.size() < sizeof wire)
        return std::nullopt;
    std::memcpy(&wire, message.data(), sizeof wire);
    if (be32toh(wire.length) != message.size())
        return std::nullopt;
    return Header{be64toh(wire.sequence), be16toh(wire.flags), be32toh(wire.length)};
}

/// Offers each piece of a message's body, which differs with the message and the place in it.
template <typename Visit>
void for_each_body_word(uint64_t sequence, size_t message_size, Visit visit)
{
    const uint64_t step = scramble(sequence) | 1;
    uint64_t word = step;
    size_t at = header_size;
    for (; at + sizeof word <= message_size; at += sizeof word, word += step)
        visit(at, &word, sizeof word);
    visit(at, &word, message_size - at);
}

uint32_t parse_size(std::string_view text)
{
    text = trim(text);
    if (text.ends_with('B') || text.ends_with('b'))
        text.remove_suffix(1);
    if (text.find_first_of("kK") != std::string_view::npos)
        throw Error(EINVAL, "'{}' could count in 1000s or 1024s; give the size in bytes",
                    printable(text));
    return parse_count(text, header_size, largest_message);
}

} // namespace

Kind classify(std::span<const uint8_t> message)
{
    const auto header = read_header(message);
    if (!header || (header->flags & from_client) == 0 ||
        (header->flags & ~(from_client | reply_wanted | warm_up)) != 0)
        return Kind::foreign;
    return header->flags == (from_client | reply_wanted) ? Kind::request : Kind::one_way;
}

void make_reply(std::span<uint8_t> request)
{
    request[offsetof(Header, flags) + 1] &= ~from_client;
}

Sizes Sizes::parse(std::string_view text)
{
    const size_t dash = text.find('-', 1);
    const uint32_t least = parse_size(text.substr(0, dash));
    const uint32_t most =
        dash == std::string_view::npos ? least : parse_size(text.substr(dash + 1));
    if (most < least)
        throw Error(EINVAL, "the range runs backwards; write {}-{}", most, least);
    return {least, most};
}

uint32_t Sizes::of(uint64_t sequence) const
{
    return least == most ? least : least + scramble(~sequence) % (most - least + 1);
}

void write_request(std::span<uint8_t> message, uint64_t sequence)
{
    const Header wire{htobe64(sequence), htobe16(from_client | reply_wanted),
                      htobe32(message.size())};
    std::memcpy(message.data(), &wire, sizeof wire);
    for_each_body_word(sequence, message.size(), [&](size_t at, const void* word, size_t size) {
        std::memcpy(message.data() + at, word, size);
    });
}

std::optional<uint64_t> check_reply(std::span<const uint8_t> message, const Sizes& sizes)
{
    const auto header = read_header(message);
    if (!header || header->flags != reply_wanted || message.size() != sizes.of(header->sequence))
        return std::nullopt;

    bool intact = true;
    const uint64_t sequence = header->sequence;
    for_each_body_word(sequence, message.size(), [&](size_t at, const void* word, size_t size) {
        intact &= std::memcmp(message.data() + at, word, size) == 0;
    });
    return intact ? std::optional(sequence) : std::nullopt;
}

} // namespace wirelat::sockperf
