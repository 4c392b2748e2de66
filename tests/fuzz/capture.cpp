// SPDX-License-Identifier: MIT
// libpcap reads the file's framing, so that is sound here unless it is damaged afterwards.
#include "user/afxdp-pingpong/traffic/capture.hpp"

#include "tests/fuzz/support.hpp"

using namespace wirelat;

namespace {

constexpr std::array<uint32_t, 2> magic_numbers{0xa1b2c3d4, 0xa1b23c4d};
constexpr uint32_t version = 4 << 16 | 2;

/// Ethernet, raw IP, both of Linux's cooked kinds, and one that is refused.
constexpr std::array<uint32_t, 5> link_types{1, 101, 113, 276, 0};

void append(std::string& file, std::initializer_list<uint32_t> words)
{
    file.append(reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint32_t));
}

std::string make_capture(Input& input)
{
    std::string file;
    append(file, {input.among(magic_numbers), version, 0, 0, UINT16_MAX, input.among(link_types)});
    for (size_t packets = input.below(6); packets != 0; packets--) {
        const std::string packet = input.text(input.below(256));
        const auto size = static_cast<uint32_t>(packet.size());
        append(file, {input.take<uint32_t>(), input.take<uint32_t>(), size,
                      size + input.take<int16_t>()});
        file += packet;
    }
    damage(file, input);
    return file;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    Input input(data, size);
    const std::string path = scratch_file("capture", make_capture(input));
    for (const bool whole_frames : {false, true})
        refusing_cleanly([&] {
            const Capture capture(path, whole_frames);
            for (size_t index = 0; index < capture.count(); index++) {
                expect(capture.message(index).size() <= capture.longest(), "none is longer");
                expect(capture.gaps()[index] >= 0, "time does not run backwards");
            }
        });
    return 0;
}
