// SPDX-License-Identifier: MIT
#include "trace/report/command.hpp"

#include "trace/report/report.hpp"
#include "user/cli/command_line.hpp"

namespace wirelat {

void add_report(CLI::App& program)
{
    const auto options = std::make_shared<ReportOptions>();
    CLI::App& command =
        *program.add_subcommand("report", "Join recordings and split each round trip");
    command
        .add_option("files", options->files,
                    "The clients' and the server's recordings, in any order, or one alone")
        ->type_name("FILE")
        ->required();
    CLI::Option* json = command.add_flag("--json", options->json, "Print the results as JSON");
    CLI::Option* csv =
        command.add_flag("--csv", options->csv, "Print one row for each exchange")->excludes(json);
    command.add_flag("--csv-messages", options->csv_messages, "Print one row for each message")
        ->excludes(json, csv);
    command.add_option("--html", options->html, "Also write one page with pictures")
        ->type_name("OUT");
    command
        .add_option("--perfetto", options->perfetto, "Also write a timeline for ui.perfetto.dev")
        ->type_name("OUT");
    command
        .add_option("--baseline", options->baseline,
                    "Show what changed since the run in these recordings; give it last")
        ->type_name("FILE");
    command.footer("Examples:\n"
                   "  latency-breakdown report client.db server.db --html report.html\n"
                   "  latency-breakdown report client.db server.db --baseline old/*.db");
    command.callback([options] { run_report(*options); });
}

} // namespace wirelat
