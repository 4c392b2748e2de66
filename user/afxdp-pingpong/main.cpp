// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/run/lists.hpp"
#include "user/afxdp-pingpong/run/usage.hpp"
#include "user/cli/command_line.hpp"
#include "user/system/process.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

namespace wirelat {
namespace {

using Text = const std::string&;

constexpr uint64_t most_messages = 1'000'000'000'000;
constexpr int status_of_regression = 3;

template <typename Target>
CLI::Option* add_duration(CLI::App& command, Text name, Target& target, Nanos least, Text help)
{
    return add_parsed(command, name, "TIME", help, [&target, least](Text text) {
        target = parse_duration(text);
        if (target < least)
            throw Error(EINVAL, "give a time of at least {}", format_duration(least));
    });
}

CLI::Option* add_file(CLI::App& command, Text name, std::string& target, Text help)
{
    return command.add_option(name, target, help)->type_name("FILE");
}

CLI::Option* add_switch(CLI::App& command, Text name, bool& target, Text help)
{
    return add_choice(command, name, target, {{"on", true}, {"off", false}}, help);
}

/// Puts the options that `add` adds under a heading of the help.
template <typename Add>
void in_group(CLI::App& command, Text heading, Add add)
{
    command.option_defaults()->group(heading);
    add();
    command.option_defaults()->group("Options");
}

void add_path(CLI::App& command, CommonOptions& common)
{
    PortPlan& plan = common.engine.plan;
    in_group(command, "The path", [&] {
        add_choice(command, "--engine", common.engine.kind, engine_names(),
                   "AF_XDP, kernel sockets or XDP_TX; auto is the fastest for the job");
        add_choice(command, "--mode", plan.mode, mode_names(),
                   "For AF_XDP; auto is zero-copy where the NIC has it");
        add_choice(command, "--wait", plan.wait, wait_names(),
                   "auto spins, and sleeps after 200 ms of quiet");
        add_switch(command, "--need-wakeup", plan.need_wakeup,
                   "For AF_XDP: call the kernel only when it asks (on)");
        add_count(command, "--batch", common.engine.batch, 1, largest_batch,
                  "The most messages in one call");
        add_count(command, "--rx-usecs", common.nic.rx_usecs, 0, 100'000,
                  "Set the NIC's interrupt coalescing for this run");
        add_duration(command, "--defer-irqs", common.nic.irq_deferral, 0,
                     "Hold the NIC's interrupts back this long for this run, as in 200us");
    });
}

void add_memory(CLI::App& command, PortPlan& plan)
{
    in_group(command, "AF_XDP's memory", [&] {
        add_parsed(command, "--region", "SIZE", "Each thread's frames, as in 256MiB",
                   [&](Text text) { plan.memory.size = parse_bytes(text, 1); });
        add_choice(command, "--frames", plan.memory.order,
                   {{"fixed", FrameOrder::fixed},
                    {"sequential", FrameOrder::sequential},
                    {"random", FrameOrder::random}},
                   "Use the same few frames (fixed), or go through the whole region");
        command.add_flag("--shared-region", plan.memory.shared, "One UMEM for all threads");
        add_switch(command, "--huge-pages", plan.memory.huge_pages,
                   "Use them where the host has some free (on)");
        add_count(command, "--ring", plan.rx_ring, 64, 1 << 18,
                  "Slots in each RX ring, a power of two");
    });
}

CLI::App& add_command(CLI::App& program, Options& options, Text name, Text help,
                      void (*run)(const Options&))
{
    CLI::App& command = *program.add_subcommand(name, help);
    CommonOptions& common = options.common;
    command.add_option("-i,--interface", common.engine.plan.interface, "The interface to use")
        ->type_name("IF")
        ->required();
    if (name != "forward")
        add_count(command, "-p,--port", common.port, 1, UINT16_MAX, "The server's port (11111)");
    add_parsed(command, "--cpu", "N", "Run on this CPU alone; for threads, a list such as 2-5",
               [&](Text text) { common.cpus = parse_cpu_list(text); });
    command.add_flag("--json", common.json, "Print the results as JSON");
    add_path(command, common);
    if (name != "sweep")
        add_memory(command, common.engine.plan);

    command.callback([&options, name, run] {
        if (const std::string conflict = find_conflict(name, options); !conflict.empty())
            throw CLI::ValidationError(conflict);
        catch_stop_signals();

        // Each flow is a socket, and a late wake-up would be charged to a message.
        rlimit files{};
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
        prctl(PR_SET_TIMERSLACK, 1);
        run(options);
    });
    return command;
}

CLI::Option* add_peer(CLI::App& command, TrafficOptions& traffic, Text help)
{
    return add_parsed(command, "address", "ADDR", help,
                      [&](Text text) { traffic.peer = parse_address(text); });
}

void add_size(CLI::App& command, TrafficOptions& traffic)
{
    add_parsed(command, "-s,--size", "BYTES", "The payload (18), or a range to mix, as in 14-1472",
               [&](Text text) { traffic.sizes = {sockperf::Sizes::parse(text)}; });
}

void add_rate(CLI::App& command, Options& options, Text help)
{
    add_parsed(command, "--rate", "RATE", help + ": as in 50k, 1Gbit or 80% of the line",
               [&](Text text) {
                   options.stream.flat_out = lower_case(trim(text)) == "max";
                   if (!options.stream.flat_out)
                       options.traffic.rates = {parse_rate(text)};
               });
    command.add_flag("--poisson", options.traffic.shape.poisson,
                     "At random times, with that mean rate");
    add_count(command, "--burst", options.traffic.shape.burst, 1, 1'000'000,
              "So many at once, with that mean rate");
}

void add_html(CLI::App& command, CommonOptions& common)
{
    add_file(command, "--html", common.html, "Draw the results in a page");
}

void add_threads(CLI::App& command, CommonOptions& common)
{
    add_count(command, "--threads", common.threads, 1, 256,
              "Pinned threads, each with queues of its own");
}

void add_group(CLI::App& command, PortPlan& plan)
{
    add_parsed(command, "--group", "ADDR", "Join this multicast group", [&](Text text) {
        plan.group = parse_address(text);
        if (!is_multicast(*plan.group))
            throw Error(EINVAL, "{} is no multicast group; give one such as 239.1.1.1 or ff15::1",
                        printable(text));
    });
}

void add_timing(CLI::App& command, Options& options)
{
    PingOptions& ping = options.ping;
    add_size(command, options.traffic);
    add_parsed(command, "--sizes", "LIST",
               "Measure each of these: 64,512 or 64..1400 or 100..1400:100",
               [&](Text text) { options.traffic.sizes = parse_size_list(text); })
        ->excludes("--size");
    add_count(command, "-c,--count", options.traffic.count, 1, most_messages,
              "Messages to time (without -c or -t: 100,000, or 10 s if sooner)");
    add_time_limit(command, options.common.time_limit, "Measure for this long at most");
    add_count(command, "-w,--warmup", ping.warm_up, 0, most_messages,
              "Messages before measuring (1,000, or 0.5 s if sooner)");
    add_duration(command, "--timeout", ping.timeout, 1, "Wait this long for a message (1s)");
    add_file(command, "--csv", ping.csv, "Write every sample");
    add_file(command, "--hdr", ping.hdr,
             "Write the percentiles as HdrHistogram does, in microseconds");
    add_html(command, options.common);
}

void add_server(CLI::App& program, Options& options)
{
    CLI::App& command =
        add_command(program, options, "server", "Answer requests until Ctrl-C", run_server);
    add_time_limit(command, options.common.time_limit, "Stop after this long");
    add_duration(command, "--delay", options.server.delay, 0,
                 "Spend this long on each request, as in 50us");
    add_threads(command, options.common);
}

void add_ping(CLI::App& program, Options& options)
{
    CLI::App& command =
        add_command(program, options, "ping", "Measure full round trips to a server", run_ping);
    add_peer(command, options.traffic, "The server's IPv4 or IPv6 address")->required();
    add_timing(command, options);
    add_rate(command, options, "Send at this rate, and time each from when it was due");
    add_parsed(command, "--rates", "LIST", "Measure each of these: 10k,50k or 10k..1M",
               [&](Text text) { options.traffic.rates = parse_rate_list(text); })
        ->excludes("--rate");
    add_count(command, "--in-flight", options.ping.in_flight, 1, 1 << 21,
              "At a rate: the most unanswered requests (what a small buffer and the path hold)");
    CLI::Option* breakdown = command.add_flag("--breakdown", options.ping.breakdown,
                                              "Trace this end with latency-breakdown");
    add_file(command, "--recording", options.ping.recording,
             "Keep that recording, to join with the server's")
        ->needs(breakdown);
}

void add_loopback(CLI::App& program, Options& options)
{
    CLI::App& command =
        add_command(program, options, "loopback",
                    "Measure one-way times between ports of this host", run_loopback);
    command.add_option("--to", options.loopback.to, "The port that receives (the same)")
        ->type_name("IF");
    add_timing(command, options);
    command.add_flag("--preload", options.loopback.preload,
                     "Build each frame before the clock starts");
    command.add_flag("--copy", options.loopback.copy,
                     "Copy each payload out before the clock stops");
}

void add_forward(CLI::App& program, Options& options)
{
    CLI::App& command = add_command(program, options, "forward",
                                    "Pass frames between two ports until Ctrl-C", run_forward);
    command.add_option("--to", options.forward.to, "The other port")->type_name("IF")->required();
    add_duration(command, "--delay", options.forward.delay, 0,
                 "Hold each frame this long, as in 50us");
    add_time_limit(command, options.common.time_limit, "Stop after this long");
}

void add_interval(CLI::App& command, StreamOptions& stream)
{
    add_parsed(command, "--interval", "SECONDS", "Report this often (1)", [&](Text text) {
        stream.interval = parse_duration(text, second);
        if (stream.interval < 10 * millisecond)
            throw Error(EINVAL, "give a time of at least 10ms");
    });
}

void add_send(CLI::App& program, Options& options)
{
    StreamOptions& stream = options.stream;
    CLI::App& command = add_command(program, options, "send",
                                    "Send a stream, for 10 s unless told otherwise", run_send);
    add_peer(command, options.traffic, "The sink's address, or a multicast group");
    add_size(command, options.traffic);
    add_count(command, "-c,--count", options.traffic.count, 1, most_messages,
              "Stop after so many messages");
    add_time_limit(command, options.common.time_limit,
                   "Stop after this long; with --find-max, each trial (1)");
    command.add_flag("--forever", stream.forever, "Stop only at Ctrl-C")
        ->excludes("--count", "--time");
    add_rate(command, options, "Pace it, or else go flat out (max)");
    command
        .add_flag("--find-max", stream.find_max,
                  "Search for the highest rate at which a sink loses nothing")
        ->excludes("--rate", "--count", "--forever");
    add_count(command, "--flows", stream.flows, 1, 4096,
              "Source ports, or connections (one a thread)");
    add_threads(command, options.common);
    add_count(command, "--ttl", options.common.engine.plan.group_hops, 1, UINT8_MAX,
              "How far multicast goes (1)");
    CLI::Option* pcap = add_file(command, "--pcap", stream.pcap,
                                 "Send the UDP payloads of this capture, with its timing")
                            ->excludes("--size", "--find-max", "--flows", "--threads");
    command
        .add_flag("--verbatim", stream.verbatim,
                  "Send its frames unchanged, to wherever they are addressed")
        ->needs(pcap);
    add_interval(command, stream);
    add_html(command, options.common);
}

void add_sink(CLI::App& program, Options& options)
{
    CLI::App& command =
        add_command(program, options, "sink", "Receive streams until Ctrl-C", run_sink);
    add_time_limit(command, options.common.time_limit, "Stop after this long");
    add_count(command, "-c,--count", options.traffic.count, 1, most_messages,
              "Stop once so many have come");
    add_group(command, options.common.engine.plan);
    add_threads(command, options.common);
    add_interval(command, options.stream);
    add_html(command, options.common);
}

void add_sweep(CLI::App& program, Options& options)
{
    using Goal = SweepOptions::Goal;
    CLI::App& command = add_command(program, options, "sweep",
                                    "Rank this NIC's settings, and restore them", run_sweep);
    add_peer(command, options.traffic, "The address of a server or, for pps, a sink")->required();
    add_choice(command, "--by", options.sweep.goal,
               {{"p50", Goal::p50}, {"p99", Goal::p99}, {"p99.9", Goal::p999}, {"pps", Goal::pps}},
               "What to rank by (p50)");
    add_size(command, options.traffic);
    add_rate(command, options, "Time round trips at this rate");
    add_time_limit(command, options.common.time_limit, "The length of each trial (100ms)");
    add_count(command, "--rounds", options.sweep.rounds, 2, 1000, "Trials of each finalist (7)");
    add_html(command, options.common);
}

void add_compare(CLI::App& program, Options& options, bool& regressed)
{
    CompareOptions& compare = options.compare;
    CLI::App& command = *program.add_subcommand(
        "compare", "Say whether saved results differ; exit 3 if the later are worse");
    command.add_option("before", compare.before, "BEFORE and AFTER, as --json wrote them")
        ->type_name("FILE")
        ->required();
    command.add_option("--to", compare.after, "The later runs, when each side has several")
        ->type_name("FILE");
    add_parsed(command, "--threshold", "PERCENT", "Ignore a smaller change (5%)",
               [&](Text text) { compare.threshold = parse_percent(text); });
    command.add_flag("--json", options.common.json, "Print the results as JSON");
    command.callback([&] {
        if (compare.after.empty() && compare.before.size() != 2)
            throw CLI::ValidationError(
                "give BEFORE and AFTER, or several of each as in a1 a2 a3 --to b1 b2 b3");
        if (compare.after.empty()) {
            compare.after = {compare.before[1]};
            compare.before.pop_back();
        }
        regressed = run_compare(options);
    });
}

void define(CLI::App& program, Options& options, bool& regressed)
{
    program.description("Measures latency and throughput over AF_XDP or kernel sockets. Either end "
                        "can be sockperf.");
    add_server(program, options);
    add_ping(program, options);
    add_send(program, options);
    add_sink(program, options);
    add_loopback(program, options);
    add_forward(program, options);
    add_sweep(program, options);
    add_compare(program, options, regressed);
    program.footer(
        "Examples:\n"
        "  afxdp-pingpong server -i eth0 --cpu 2\n"
        "  afxdp-pingpong ping -i eth0 198.18.0.2 --cpu 2 -s 256 -c 1M\n"
        "  afxdp-pingpong ping -i eth0 198.18.0.2 --rates 10k..1M -t 2 --html load.html\n"
        "  afxdp-pingpong send -i eth0 198.18.0.2 -s 1400 --rate 5Gbit");
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    wirelat::Options options;
    bool regressed = false;
    const int status = wirelat::run_program("afxdp-pingpong", argc, argv, [&](CLI::App& program) {
        wirelat::define(program, options, regressed);
    });
    return status == 0 && regressed ? wirelat::status_of_regression : status;
}
