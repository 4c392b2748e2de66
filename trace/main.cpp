// SPDX-License-Identifier: MIT
#include "trace/collect/record.hpp"
#include "trace/report/command.hpp"
#include "user/cli/command_line.hpp"

namespace wirelat {
namespace {

/// An unset shell variable must not widen a filter to the whole host.
std::string filter_name(const std::string& text)
{
    if (trim(text).empty())
        throw Error(EINVAL, "it is empty; give a name, or leave the option out");
    return std::string(trim(text));
}

void add_filters(CLI::App& command, Filters& filters)
{
    add_parsed(command, "--netns", "NAME",
               "Only this network namespace, by name or path; may be repeated",
               [&](const std::string& text) { filters.namespaces.push_back(filter_name(text)); })
        ->trigger_on_parse();
    add_parsed(command, "-i,--interface", "IF",
               "Only what passes this NIC, which is in --netns or here",
               [&](const std::string& text) { filters.interface = filter_name(text); });
    add_count(command, "-p,--port", filters.port, 1, UINT16_MAX, "Only this port, at either end");
    add_count(command, "--pid", filters.pid, 1, INT32_MAX, "Only this process");
    add_parsed(command, "--cgroup", "PATH", "Only processes in or below this cgroup",
               [&](const std::string& text) { filters.cgroup = filter_name(text); });
}

void add_record(CLI::App& program, RecordOptions& options)
{
    CLI::App& command =
        *program.add_subcommand("record", "Stamp this host's TCP and UDP messages, as root");
    command.add_option("-o,--output", options.output, "The recording to create")
        ->type_name("FILE")
        ->required();
    command.add_flag("--force", options.replace, "Replace FILE if it exists");
    add_time_limit(command, options.time_limit, "Stop after this long, and not only at Ctrl-C");
    add_count(command, "--sample", options.sample, 1, WL_SPARSEST_SAMPLE,
              "Trace one message in N, the same ones on every host (as many as is safe)");
    add_parsed(command, "--max-size", "SIZE", "Keep the latest this much, in FILE and FILE.1 (1GB)",
               [&](const std::string& text) { options.max_bytes = parse_bytes(text, 4'000'000); });
    command.add_flag("--generic", options.generic, "Leave wirelat_82574's own tracepoints unused");
    add_filters(command, options.filters);
    command.callback([&] { run_record(options); });
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    wirelat::RecordOptions record;
    return wirelat::run_program("latency-breakdown", argc, argv, [&](CLI::App& program) {
        program.description("Splits TCP and UDP round trips into app, kernel and fabric time.");
        wirelat::add_record(program, record);
        wirelat::add_report(program);
        program.footer(
            "Examples:\n"
            "  latency-breakdown record -o client.db -t 10 --port 11111   # on the client\n"
            "  latency-breakdown record -o server.db -t 10 --port 11111   # on the server\n"
            "  latency-breakdown report client.db server.db");
    });
}
