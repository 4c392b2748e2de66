// SPDX-License-Identifier: MIT
#include "user/cli/command_line.hpp"
#include "user/wirelat/host/commands.hpp"
#include "user/wirelat/port/command.hpp"
#include "user/wirelat/run/command.hpp"

namespace wirelat {
namespace {

CLI::App& add_host_command(CLI::App& program, HostOptions& options, const char* name,
                           const char* help)
{
    Examination& examination = options.examination;
    CLI::App& command = *program.add_subcommand(name, help);
    add_parsed(command, "-i,--interface", "IF", "The NIC", [&](const std::string& text) {
        examination.interface = trim(text);
        if (examination.interface.empty())
            throw Error(EINVAL, "it is empty; `ip link` lists the interfaces");
    })->required();
    add_parsed(command, "--cpus", "LIST", "Where your program runs, as in 2-5 (the isolated CPUs)",
               [&](const std::string& text) { examination.cpus = to_set(parse_cpu_list(text)); });
    add_choice(command, "--profile", examination.profile,
               {{"latency", TuningProfile::latency}, {"throughput", TuningProfile::throughput}},
               "What to aim for (latency)");
    command.add_flag("--json", options.json, "Print JSON");
    return command;
}

void add_doctor(CLI::App& program, HostOptions& options)
{
    CLI::App& command = add_host_command(program, options, "doctor",
                                         "Find what makes this host slow, and change nothing");
    command.add_flag("--all", options.all, "Also list what is ok");
    command.add_flag("--measure", options.examination.measures,
                     "Keep the CPUs busy for a second, to measure stalls, clock and memory");
    command
        .add_option("--root", options.examination.root,
                    "Examine a copy of a host's sys and proc in this folder")
        ->type_name("DIR")
        ->excludes("--measure");
    command.callback([&] { run_doctor(options); });
}

void add_tune(CLI::App& program, HostOptions& options)
{
    CLI::App& command = add_host_command(
        program, options, "tune", "Print the changes that would mend it, or make or undo them");
    command.add_flag("--apply", options.apply, "Save the old values, and make the changes");
    command.add_flag("--undo", options.undo, "Restore the values from before the first --apply")
        ->excludes("--apply");
    add_parsed(command, "--also", "LIST",
               "Weaken these safeguards too: watchdog, rt_throttling, machine_checks",
               [&](const std::string& text) {
                   for (const std::string_view item : split_list(text)) {
                       std::string id = lower_case(item);
                       std::ranges::replace(id, '-', '_');
                       id.insert(0, id.starts_with("kernel.") ? "" : "kernel.");
                       if (id != "kernel.watchdog" && id != "kernel.rt_throttling" &&
                           id != "kernel.machine_checks")
                           throw Error(
                               EINVAL,
                               "'{}' is not one of watchdog, rt_throttling and machine_checks",
                               printable(item));
                       options.also.push_back(id);
                   }
               })
        ->trigger_on_parse();
    command.callback([&] { run_tune(options); });
}

} // namespace
} // namespace wirelat

int main(int argc, char** argv)
{
    wirelat::HostOptions options;
    wirelat::RunOptions run_options;
    argc = wirelat::set_command_aside(argc, argv, run_options);
    return wirelat::run_program("wirelat", argc, argv, [&](CLI::App& program) {
        program.description(
            "Prepares a host and its NICs for low latency, and runs programs on the fast path.");
        wirelat::add_doctor(program, options);
        wirelat::add_tune(program, options);
        wirelat::add_port_command(program);
        wirelat::add_run_command(program, run_options);
        program.footer("Examples:\n"
                       "  wirelat doctor -i eth1 --cpus 2-5\n"
                       "  wirelat tune -i eth1 --cpus 2-5 --apply\n"
                       "  wirelat tune -i eth1 --undo\n"
                       "  wirelat run -i eth1 -- sockperf server");
    });
}
