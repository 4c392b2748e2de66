// SPDX-License-Identifier: MIT
#include "trace/collect/limits.hpp"
#include "trace/collect/record.hpp"
#include "trace/live/live.hpp"
#include "trace/report_command.hpp"
#include "trace/serve/listen_address.hpp"
#include "trace/serve/serve.hpp"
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

void add_slower_than(CLI::App& command, std::optional<Nanos>& threshold, const std::string& help)
{
    add_parsed(command, "--slower-than", "TIME", help, [&](const std::string& text) {
        const Nanos time = parse_duration(text);
        if (time < microsecond || time >= step_horizon)
            throw Error(EINVAL, "give a time of at least 1us and under {}",
                        format_duration(step_horizon));
        threshold = time;
    });
}

/// What the program does with no subcommand.
void add_live(CLI::App& program, LiveOptions& options)
{
    add_slower_than(program, options.slower_than,
                    "Print each message that takes longer on this host, and why");
    add_time_limit(program, options.time_limit, "Stop after this long");
    add_filters(program, options.filters);
    program.callback([&] {
        if (!program.get_subcommands().empty())
            return;
        if (options.slower_than)
            show_slow_messages(options, *options.slower_than);
        else
            show_flows(options);
    });

    // A filter before a subcommand would otherwise be ignored, and the whole host traced.
    for (CLI::App* command : program.get_subcommands({}))
        command->preparse_callback([&program, command](size_t) {
            if (!program.parse_order().empty())
                throw CLI::ValidationError(program.parse_order()[0]->get_name(),
                                           "put it after " + command->get_name());
        });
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
    add_slower_than(command, options.slower_than,
                    "Store each message that takes longer on this host, sampled or not, and why");
    add_filters(command, options.filters);
    command.callback([&] { run_record(options); });
}

void add_report(CLI::App& program, ReportOptions& options)
{
    CLI::App& command =
        *program.add_subcommand("report", "Join recordings and split each round trip");
    command
        .add_option("files", options.files,
                    "The clients' and the server's recordings, in any order, or one alone")
        ->type_name("FILE")
        ->required();
    CLI::Option* json = command.add_flag("--json", options.json, "Print the results as JSON");
    CLI::Option* csv =
        command.add_flag("--csv", options.csv, "Print one row for each exchange")->excludes(json);
    command.add_flag("--csv-messages", options.csv_messages, "Print one row for each message")
        ->excludes(json, csv);
    command.add_option("--html", options.html, "Also write one page with pictures")
        ->type_name("OUT");
    command.add_option("--perfetto", options.perfetto, "Also write a timeline for ui.perfetto.dev")
        ->type_name("OUT");
    command
        .add_option("--baseline", options.baseline,
                    "Show what changed since the run in these recordings; give it last")
        ->type_name("FILE");
    command.footer("Examples:\n"
                   "  latency-breakdown report client.db server.db --html report.html\n"
                   "  latency-breakdown report client.db server.db --baseline old/*.db");
    command.callback([&] { run_report(options); });
}

void add_serve(CLI::App& program, ServeOptions& options)
{
    CLI::App& command =
        *program.add_subcommand("serve", "Export this host's histograms to Prometheus");
    add_parsed(command, "--listen", "ADDRESS:PORT",
               fmt::format("Where to answer scrapes ({})", options.listen),
               [&](const std::string& text) { options.listen = parse_listen_address(text); });
    add_count(
        command, "--max-flows", options.max_flows, 1, 250,
        fmt::format("Label this many flows, and count the rest together ({})", options.max_flows));
    add_slower_than(command, options.slower_than, "Count the messages that take longer, by cause");
    add_filters(command, options.filters);
    command.callback([&] { run_serve(options); });
}

struct Options {
    LiveOptions live;
    RecordOptions record;
    ReportOptions report;
    ServeOptions serve;
};

void add_commands(CLI::App& program, Options& options)
{
    program.description("Splits TCP and UDP round trips into app, kernel and fabric time.");
    add_record(program, options.record);
    add_report(program, options.report);
    add_serve(program, options.serve);
    add_live(program, options.live);
    program.footer("With no subcommand, it shows this host's flows as they run.\n\n"
                   "Examples:\n"
                   "  latency-breakdown --slower-than 2ms --port 6379            # why so slow?\n"
                   "  latency-breakdown record -o client.db -t 10 --port 11111   # on the client\n"
                   "  latency-breakdown record -o server.db -t 10 --port 11111   # on the server\n"
                   "  latency-breakdown report client.db server.db");
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    wirelat::Options options;
    return wirelat::run_program(
        "latency-breakdown", argc, argv,
        [&](CLI::App& program) { wirelat::add_commands(program, options); }, false);
}
