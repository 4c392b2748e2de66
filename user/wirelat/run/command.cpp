// SPDX-License-Identifier: MIT
#include "user/wirelat/run/command.hpp"

#include "user/cli/command_line.hpp"
#include "user/wirelat/run/launch.hpp"

#include <span>

namespace wirelat {

int set_command_aside(int argc, char** argv, RunOptions& options)
{
    const std::span words(argv, argc);
    if (argc < 2 || std::string_view(words[1]) != "run")
        return argc;
    const auto mark = std::ranges::find(words, std::string_view("--"));
    options.command.assign(mark, words.end());
    return static_cast<int>(mark - words.begin());
}

void add_run_command(CLI::App& program, RunOptions& options)
{
    CLI::App& command =
        *program.add_subcommand("run", "Run an unmodified program with its UDP on the fast path");
    command
        .add_option("-i,--interface", options.interface, "The NIC (the only one with an address)")
        ->type_name("IF");
    command.add_option("--user", options.user, "Run the program as this user, by name or number")
        ->type_name("USER");
    add_parsed(command, "--spin", "TIME",
               "How long after a datagram a blocking call spins, before it sleeps (200ms)",
               [&](const std::string& text) { options.spin_time = parse_duration(text); });
    command.add_flag("--ignore-firewall", options.ignores_firewall,
                     "Accelerate sockets that netfilter rules could apply to, skipping the rules");
    command.add_flag("--stats", options.prints_counts, "Print each socket's counts at the end");
    command.add_option("--json", options.json_path, "Write the counts to this file at the end")
        ->type_name("FILE");
    command.prefix_command();
    command.footer("The program and its arguments follow `--`:\n"
                   "  wirelat run -i eth1 --user nobody --stats -- sockperf server");

    command.callback([&] {
        // Without a mark before the program, a later one is among its arguments.
        const std::vector<std::string> unmarked = command.remaining();
        if (unmarked.empty() && !options.command.empty())
            options.command.erase(options.command.begin());
        options.command.insert(options.command.begin(), unmarked.begin(), unmarked.end());

        if (!unmarked.empty() && unmarked[0].starts_with('-'))
            throw CLI::ExtrasError({unmarked[0]});
        if (options.command.empty())
            throw CLI::ValidationError("name a program, as in `wirelat run -i eth1 -- PROGRAM`");
        launch(options);
    });
}

} // namespace wirelat
