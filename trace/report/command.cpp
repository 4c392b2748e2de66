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
    command.add_flag("--csv", options->csv, "Print one row for each exchange")->excludes(json);
    command.callback([options] { run_report(*options); });
}

} // namespace wirelat
