// SPDX-License-Identifier: MIT
// A peer's messages, as a server, a client and a sink take them, and as TCP's stream is split.
#include "user/afxdp-pingpong/traffic/sockperf.hpp"

#include "tests/fuzz/support.hpp"
#include "user/afxdp-pingpong/traffic/sequences.hpp"
#include "user/afxdp-pingpong/traffic/splitter.hpp"
#include "user/afxdp-pingpong/traffic/tally.hpp"

using namespace wirelat;
using namespace wirelat::sockperf;

namespace {

std::vector<uint8_t> make_message(Input& input)
{
    const std::string bytes = input.text(input.below(size_t{2} * query_size));
    std::vector<uint8_t> message(bytes.begin(), bytes.end());
    if (message.size() >= header_size && input.below(2) == 0)
        write_header(message, input.integer(), input.below(8));
    return message;
}

void answer(std::vector<uint8_t> request)
{
    if (is_query(request)) {
        answer_query(request, 7);
        expect(read_answer(request) == 7, "an answer reads back");
    }
    make_reply(request);
    expect(read_header(request).kind == Kind::reply, "a reply is never answered");
}

void take_messages(Input& input)
{
    Sequences sequences(0);
    Tally tally;
    for (Nanos time = 0; !input.is_spent(); time += 4 * millisecond * input.take<uint8_t>()) {
        const std::vector<uint8_t> message = make_message(input);
        const Header header = read_header(message);
        if (header.kind == Kind::request)
            answer(message);

        tally.sent(time);
        tally.replied(check_reply(message, {header_size, header_size + 1}));
        sequences.add({}, input.below(2), header.sequence, time);
        if (input.below(8) == 1)
            sequences.settle(time);
    }
    sequences.settle(never);
    expect(sequences.counts().lost >= 0, "no more come late than were missing");
    expect(tally.counts().received <= tally.counts().sent, "no request is answered twice");
}

/// Of any order of magnitude, up to twice the longest message.
size_t make_size(Input& input)
{
    return input.below(2 * Splitter::longest_message >> input.below(22));
}

std::vector<uint8_t> make_stream(Input& input)
{
    std::vector<uint8_t> stream;
    for (size_t messages = input.below(8); messages != 0; messages--) {
        const size_t size = header_size + make_size(input);
        stream.resize(stream.size() + size);
        write_request(std::span(stream).last(size), messages);
        if (input.below(8) == 1) {
            const auto header = std::span(stream).last(size).first(header_size);
            input.among(header) = input.take<uint8_t>();
        }
    }
    return stream;
}

void split_stream(Input& input)
{
    const std::vector<uint8_t> stream = make_stream(input);
    Splitter splitter;
    size_t fed = 0;
    size_t taken = 0;
    while (fed < stream.size() && !splitter.is_broken()) {
        const std::span room = splitter.room();
        expect(!room.empty(), "there is room, since a read of nothing looks like the end");
        const size_t piece = input.is_spent() ? SIZE_MAX : 1 + make_size(input);
        const size_t size = std::min({piece, room.size(), stream.size() - fed});
        std::memcpy(room.data(), &stream[fed], size);
        splitter.add(size);
        fed += size;

        for (auto message = splitter.next(); !message.empty(); message = splitter.next()) {
            expect(message.size() <= fed - taken &&
                       message.size() == declared_length(&stream[taken]) &&
                       std::memcmp(message.data(), &stream[taken], message.size()) == 0,
                   "a message is the next of the stream");
            taken += message.size();
        }

        const size_t length =
            fed - taken < header_size ? header_size : declared_length(&stream[taken]);
        const bool is_possible = length >= header_size && length <= Splitter::longest_message;
        expect(splitter.is_broken() != is_possible, "just the impossible lengths break it");
        expect(!is_possible || (length > fed - taken && !splitter.has_message()),
               "no whole message is held back");
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    if (input.below(2) == 0)
        take_messages(input);
    else
        split_stream(input);
    return 0;
}
