// SPDX-License-Identifier: MIT
// A peer's messages, as a server, a client and a sink take them.
#include "user/afxdp-pingpong/traffic/sockperf.hpp"

#include "tests/fuzz/support.hpp"
#include "user/afxdp-pingpong/traffic/sequences.hpp"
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

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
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
    return 0;
}
