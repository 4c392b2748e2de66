// SPDX-License-Identifier: MIT
#include "user/libwirelat/frame.hpp"

#include "tests/fuzz/support.hpp"

using namespace wirelat;

namespace {

/// Few random frames have good checksums, so the reply to one is built and read back.
void answer(const Station& station, const wl_headers& request, std::span<const uint8_t> payload)
{
    std::vector<uint8_t> room(WL_MAX_HEADERS);
    room.insert(room.end(), payload.begin(), payload.end());
    const wirelat_packet reply{.data = room.data() + WL_MAX_HEADERS,
                               .length = static_cast<uint32_t>(payload.size()),
                               .path = make_path(request.destination, request.source,
                                                 station.mac.data(), request.source_port)};
    build_frame(station, reply, {.source_port = request.destination_port, .ip_id = request.ip_id});

    wirelat_packet read{};
    const FrameCheck verdict = accept_frame(station, frame_of(station, reply), read);
    expect(verdict != FrameCheck::corrupt, "a frame that we built is sound");
    expect(verdict != FrameCheck::good || (read.data == reply.data && read.length == reply.length),
           "its payload is found where it was put");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    std::vector<uint8_t> frame(data, data + size);
    if (frame.empty())
        return 0;
    const Station station{.accepts_unfinished_checksums = size % 2 == 0};

    wirelat_packet packet{};
    const bool is_good = accept_frame(station, frame, packet) == FrameCheck::good;
    if (is_good)
        expect(packet.data + packet.length <= frame.data() + size, "the payload is in the frame");

    if (wl_headers headers{}; wl_parse_frame(data, data + size, &headers) == WL_PARSE_UDP) {
        expect(headers.payload_offset <= size, "the headers are in the frame");
        answer(station, headers, std::span(frame).subspan(headers.payload_offset));
    }

    finish_checksum(frame);
    expect(!is_good || accept_frame(station, frame, packet) == FrameCheck::good,
           "finishing its checksum spoils no good frame");
    return 0;
}
