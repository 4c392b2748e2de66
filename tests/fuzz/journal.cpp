// SPDX-License-Identifier: MIT
// It only reads: undoing a random journal would write to random files.
#include "user/tuning/journal.hpp"

#include "tests/fuzz/support.hpp"

using namespace wirelat;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    constexpr std::string_view first_line = "wirelat-journal\t1\n";
    Input input(data, size);
    std::string text(input.below(8) == 0 ? "" : first_line);
    text += input.text();
    refusing_cleanly([&] {
        std::string written;
        for (const auto& [name, value] : Journal::parse(text, "journal")) {
            expect(name.find('\n') == std::string::npos, "no line swallows the next");
            written += fmt::format("{}{}\t{}\n", written.empty() ? first_line : "", name, value);
        }
        expect(text.starts_with(written), "cutting the file after these entries keeps them");
    });
    return 0;
}
