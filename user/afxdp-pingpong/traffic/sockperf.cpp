// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/traffic/sockperf.hpp"

#include "user/measure/units.hpp"
#include "user/system/error.hpp"
#include "user/system/scramble.hpp"
#include "user/system/text.hpp"

namespace wirelat::sockperf {
namespace {

// A query's body is one of these, and then a count.
constexpr std::string_view asking = "count?  ";
constexpr std::string_view answering = "counted ";

bool has_tag(std::span<const uint8_t> message, std::string_view tag)
{
    return message.size() == query_size &&
           std::memcmp(&message[header_size], tag.data(), tag.size()) == 0;
}

void write_tag(std::span<uint8_t> message, std::string_view tag, uint64_t count)
{
    count = htobe64(count);
    std::memcpy(&message[header_size], tag.data(), tag.size());
    std::memcpy(&message[header_size + tag.size()], &count, sizeof count);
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

} // namespace

uint32_t parse_size(std::string_view text, uint32_t least)
{
    text = trim(text);
    if (text.ends_with('B') || text.ends_with('b'))
        text.remove_suffix(1);
    if (text.find_first_of("kK") != std::string_view::npos)
        throw Error(EINVAL, "'{}' could count in 1000s or 1024s; give the size in bytes",
                    printable(text));
    return parse_count(text, least, largest_message);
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

uint32_t Sizes::mix(uint64_t sequence) const
{
    return least + scramble(~sequence) % (most - least + 1);
}

void write_request(std::span<uint8_t> message, uint64_t sequence)
{
    write_header(message, sequence, WL_SOCKPERF_REQUEST);
    for_each_body_word(sequence, message.size(), [&](size_t at, const void* word, size_t size) {
        std::memcpy(message.data() + at, word, size);
    });
}

std::optional<uint64_t> check_reply(std::span<const uint8_t> message, const Sizes& sizes)
{
    const Header header = read_header(message);
    if (header.kind != Kind::reply || message.size() != sizes.of(header.sequence))
        return std::nullopt;

    bool intact = true;
    const uint64_t sequence = header.sequence;
    for_each_body_word(sequence, message.size(), [&](size_t at, const void* word, size_t size) {
        intact &= std::memcmp(message.data() + at, word, size) == 0;
    });
    return intact ? std::optional(sequence) : std::nullopt;
}

void write_query(std::span<uint8_t> message, uint64_t sequence)
{
    write_header(message, sequence, WL_SOCKPERF_REQUEST);
    write_tag(message, asking, 0);
}

bool is_query(std::span<const uint8_t> message)
{
    return has_tag(message, asking);
}

void answer_query(std::span<uint8_t> query, uint64_t received)
{
    write_tag(query, answering, received);
}

std::optional<uint64_t> read_answer(std::span<const uint8_t> reply)
{
    uint64_t count = 0;
    if (!has_tag(reply, answering))
        return std::nullopt;
    std::memcpy(&count, reply.last(sizeof count).data(), sizeof count);
    return be64toh(count);
}

} // namespace wirelat::sockperf
