// SPDX-License-Identifier: MIT
#include "trace/collect/record.hpp"
#include "trace/report/report.hpp"
#include "user/cli/command_line.hpp"

namespace wirelat {
namespace {

/// An unset shell variable must not widen a filter to the whole host.
void add_name(CLI::App& command, const std::string& names, const std::string& type,
              std::string& target, const std::string& help)
{
    add_parsed(command, names, type, help, [&target](const std::string& text) {
        target = trim(text);
        if (target.empty())
            throw Error(EINVAL, "it is empty; give a name, or leave the option out");
    });
}

void add_filters(CLI::App& command, Filters& filters)
{
    add_name(command, "--netns", "NAME", filters.netns,
             "Only this network namespace, by name or path");
    add_name(command, "-i,--interface", "IF", filters.interface,
             "Only this NIC, in --netns or here");
    add_count(command, "-p,--port", filters.port, 1, UINT16_MAX,
              "Only this UDP port, at either end");
    add_count(command, "--pid", filters.pid, 1, INT32_MAX, "Only this process");
    add_name(command, "--cgroup", "PATH", filters.cgroup, "Only processes in or below this cgroup");
}

void add_record(CLI::App& program, RecordOptions& options)
{
    constexpr uint64_t sparsest_sample = 1'000'000;
    CLI::App& command =
        *program.add_subcommand("record", "Stamp this host's UDP messages, as root");
    command.add_option("-o,--output", options.output, "The recording to create")
        ->type_name("FILE")
        ->required();
    command.add_flag("--force", options.replace, "Replace FILE if it exists");
    add_time_limit(command, options.time_limit, "Stop after this long, and not only at Ctrl-C");
    add_count(command, "--sample", options.sample, 1, sparsest_sample,
              "Store one request in N, the same ones on every host (1)");
    add_filters(command, options.filters);
    command.callback([&] { run_record(options); });
}

void add_report(CLI::App& program, ReportOptions& options)
{
    CLI::App& command =
        *program.add_subcommand("report", "Join recordings and split each round trip");
    command
        .add_option("files", options.files,
                    "The client's and the server's recordings, in any order")
        ->type_name("FILE")
        ->required();
    CLI::Option* json = command.add_flag("--json", options.json, "Print the results as JSON");
    command.add_flag("--csv", options.csv, "Print one row for each exchange")->excludes(json);
    command.callback([&] { run_report(options); });
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    wirelat::RecordOptions record;
    wirelat::ReportOptions report;
    return wirelat::run_program("latency-breakdown", argc, argv, [&](CLI::App& program) {
        program.description("Splits UDP round trips into app, kernel and fabric time.");
        wirelat::add_record(program, record);
        wirelat::add_report(program, report);
        program.footer(
            "Examples:\n"
            "  latency-breakdown record -o client.db -t 10 --port 11111   # on the client\n"
            "  latency-breakdown record -o server.db -t 10 --port 11111   # on the server\n"
            "  latency-breakdown report client.db server.db");
    });
}
