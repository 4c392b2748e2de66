// SPDX-License-Identifier: MIT
// The tracer's floor: empty-probes TRACEPOINT... holds a probe that does nothing on each, until
// Ctrl-C.
#include "scripts/benchmarks/program.hpp"
#include "user/system/handles.hpp"
#include "user/system/process.hpp"

#include <empty_probes.skel.h>

#include <span>
#include <vector>

int main(int argc, char** argv)
{
    using namespace wirelat;
    return run_benchmark(argc, argv, [](Arguments tracepoints) {
        catch_stop_signals();
        const Owned<empty_probes_bpf, empty_probes_bpf__destroy> probes(
            empty_probes_bpf__open_and_load());
        check(probes ? 0 : -1, "load the probe");

        std::vector<Owned<bpf_link, bpf_link__destroy>> links;
        for (const char* tracepoint : tracepoints) {
            links.emplace_back(
                bpf_program__attach_raw_tracepoint(probes->progs.empty_probe, tracepoint));
            check(links.back() ? 0 : -1, fmt::format("attach to {}", tracepoint));
        }
        fmt::print(stderr, "attached\n");
        while (!stop_requested())
            pause();
    });
}
