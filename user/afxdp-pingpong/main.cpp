// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/cli/command_line.hpp"
#include "user/system/process.hpp"

#include <sched.h>

namespace wirelat {
namespace {

struct Options {
    CommonOptions common;
    ServerOptions server;
    PingOptions ping;
};

void add_common(CLI::App& command, CommonOptions& common)
{
    command.add_option("-i,--interface", common.engine.interface, "The interface to use")
        ->type_name("IF")
        ->required();
    add_count(command, "-p,--port", common.port, 1, UINT16_MAX, "The server's UDP port (11111)");
    add_count(command, "--cpu", common.cpu, 0, CPU_SETSIZE - 1, "Run on this CPU alone");
    add_choice(
        command, "--engine", common.engine.kind,
        {{"auto", EngineKind::automatic}, {"xsk", EngineKind::xsk}, {"udp", EngineKind::udp}},
        "AF_XDP or kernel sockets; auto is AF_XDP wherever that exists");
    add_choice(command, "--mode", common.engine.mode,
               {{"auto", WIRELAT_MODE_AUTO},
                {"zero-copy", WIRELAT_MODE_ZERO_COPY},
                {"copy", WIRELAT_MODE_COPY}},
               "For AF_XDP; auto is zero-copy where the NIC has it");
    add_choice(command, "--wait", common.engine.wait,
               {{"auto", WIRELAT_WAIT_AUTO},
                {"spin", WIRELAT_WAIT_SPIN},
                {"busy-poll", WIRELAT_WAIT_BUSY_POLL},
                {"sleep", WIRELAT_WAIT_SLEEP}},
               "auto spins, and sleeps after 200 ms of quiet");
    command.add_flag("--json", common.json, "Print the results as JSON");
}

void prepare_process(const CommonOptions& common)
{
    if (common.engine.kind == EngineKind::udp && common.engine.mode != WIRELAT_MODE_AUTO)
        throw CLI::ValidationError("--mode is for AF_XDP; leave out either it or --engine udp");
    catch_stop_signals();
    // Before any memory is touched, so that it lands on this CPU's node.
    if (common.cpu)
        pin_to_cpu(*common.cpu);
}

void add_server(CLI::App& program, Options& options)
{
    CLI::App& command = *program.add_subcommand("server", "Answer requests until Ctrl-C");
    add_common(command, options.common);
    add_time_limit(command, options.common.time_limit, "Stop after this long");
    add_parsed(command, "--delay", "TIME", "Spend this long on each request, as in 50us",
               [&](const std::string& text) { options.server.delay = parse_duration(text); });
    command.callback([&] {
        prepare_process(options.common);
        run_server(options.common, options.server);
    });
}

void add_ping(CLI::App& program, Options& options)
{
    constexpr uint64_t most_exchanges = 1'000'000'000'000;
    PingOptions& ping = options.ping;
    CLI::App& command = *program.add_subcommand("ping", "Measure full round trips to a server");
    add_parsed(command, "address", "ADDR", "The server's IPv4 or IPv6 address",
               [&](const std::string& text) { ping.peer = parse_address(text); })
        ->required();
    add_common(command, options.common);
    add_parsed(command, "-s,--size", "BYTES",
               "The UDP payload (18), or a range to mix, as in 14-1472",
               [&](const std::string& text) { ping.sizes = sockperf::Sizes::parse(text); });
    add_count(command, "-c,--count", ping.count, 1, most_exchanges,
              "Exchanges to measure (without -c or -t: 100,000, or 10 s if sooner)");
    add_time_limit(command, options.common.time_limit, "Measure for this long at most");
    add_count(command, "-w,--warmup", ping.warm_up, 0, most_exchanges,
              "Exchanges before measuring (1,000, or 0.5 s if sooner)");
    add_parsed(command, "--timeout", "TIME", "Send the next request after this long (1s)",
               [&](const std::string& text) {
                   ping.timeout = parse_duration(text);
                   if (ping.timeout == 0)
                       throw Error(EINVAL, "give a time above zero, as in 100ms");
               });
    command.callback([&] {
        prepare_process(options.common);
        run_ping(options.common, ping);
    });
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    wirelat::Options options;
    return wirelat::run_program("afxdp-pingpong", argc, argv, [&](CLI::App& program) {
        program.description("Measures UDP round trips over AF_XDP or kernel sockets. Either end "
                            "can be sockperf.");
        wirelat::add_server(program, options);
        wirelat::add_ping(program, options);
        program.footer("Examples:\n"
                       "  afxdp-pingpong server -i eth0 --cpu 2\n"
                       "  afxdp-pingpong ping -i eth0 198.18.0.2 --cpu 2 -s 256 -c 1M");
    });
}
