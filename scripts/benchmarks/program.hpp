// SPDX-License-Identifier: MIT
// The main() of the benchmarks' own programs.
#pragma once

#include "user/measure/units.hpp"
#include "user/system/error.hpp"
#include "user/system/interface.hpp"
#include "user/system/process.hpp"

#include <linux/if_ether.h>

#include <cstdio>
#include <span>

namespace wirelat {

using Arguments = std::span<char* const>;

/// Gives `run` the arguments after the program's name. Exits 1 on failure.
template <typename Run>
int run_benchmark(int argc, char** argv, Run run) noexcept
{
    try {
        run(Arguments(argv + 1, argc - 1));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
        return 1;
    }
}

/// With IF alone it is the far end, until Ctrl-C. With FRAME_BYTES and SECONDS too, it drives that.
inline int run_floor(int argc, char** argv, void (*serve)(const Interface&),
                     void (*drive)(const Interface&, uint32_t frame_bytes, Nanos duration)) noexcept
{
    return run_benchmark(argc, argv, [&](Arguments words) {
        if (words.size() != 1 && words.size() != 3)
            throw Error(EINVAL, "give IF, or IF FRAME_BYTES SECONDS");
        catch_stop_signals();
        const Interface interface = find_interface(words[0]);
        if (words.size() == 1)
            serve(interface);
        else
            drive(interface, parse_count(words[1], ETH_HLEN, ETH_FRAME_LEN),
                  parse_duration(words[2], second));
    });
}

} // namespace wirelat
