// SPDX-License-Identifier: MIT
#include "user/wirelat/port/command.hpp"

#include "user/cli/command_line.hpp"
#include "user/system/ethtool.hpp"
#include "user/system/process.hpp"
#include "user/wirelat/port/binding.hpp"
#include "user/wirelat/port/guard.hpp"
#include "user/wirelat/port/show.hpp"

#include <linux/capability.h>

namespace wirelat {
namespace {

struct Options {
    std::vector<std::string> names;
    std::string name;
    bool json = false;
    bool force = false;
    bool up = false;
    bool down = false;
    bool negotiate = true;
    bool half_duplex = false;
    std::optional<uint32_t> speed;
    std::optional<bool> loopback;
};

Interface find_for_change(const Options& options, bool disruptive)
{
    Interface interface = find_interface(options.name);
    if (!has_capability(CAP_NET_ADMIN))
        throw Error(EPERM, "{}: no privilege to change it; run as root", interface.label);
    if (disruptive && !options.force)
        refuse_if_vital(interface);
    return interface;
}

void set_port(const Options& options)
{
    if (!options.up && !options.down && !options.speed && !options.loopback)
        throw CLI::RequiredError("One of --up, --down, --speed and --loopback");
    if (options.speed == 0 && (options.half_duplex || !options.negotiate))
        throw CLI::ValidationError("--speed", "--half-duplex and --no-autoneg need a number here");

    const bool disruptive = options.down || options.speed || options.loopback == true;
    const Interface interface = find_for_change(options, disruptive);
    // What the NIC may lack comes first, so that a refusal leaves the link as it was.
    if (options.loopback && !query_feature(interface, "loopback").has_value())
        throw Error(EOPNOTSUPP, "{}: its driver has no loopback mode; use a loopback plug",
                    interface.label);
    if (options.speed)
        set_link_mode(interface, {.speed = *options.speed,
                                  .full_duplex = !options.half_duplex,
                                  .negotiate = options.negotiate});
    if (options.loopback)
        set_feature(interface, "loopback", *options.loopback);
    if (options.up || options.down)
        set_up(interface, options.up);
    show_ports({interface.name}, options.json);
}

CLI::App& add_change(CLI::App& port, const char* name, const char* help, Options& options)
{
    CLI::App& command = *port.add_subcommand(name, help);
    command.add_option("-i,--interface,interface", options.name, "The NIC")
        ->type_name("IF")
        ->required();
    command.add_flag("--force", options.force,
                     "Even if it carries a default route or your ssh connection");
    command.add_flag("--json", options.json, "Print the result as JSON");
    return command;
}

void add_set(CLI::App& port, Options& options)
{
    constexpr uint32_t fastest = 10'000'000;
    CLI::App& set = add_change(port, "set", "Change a NIC's state, speed or loopback", options);
    set.add_flag("--up", options.up, "Bring it up")
        ->excludes(set.add_flag("--down", options.down, "Take it down"));
    CLI::Option* speed =
        add_parsed(set, "--speed", "MBPS|auto", "Offer only this speed, or all of them",
                   [&](const std::string& text) {
                       const bool all = lower_case(trim(text)) == "auto";
                       options.speed = all ? 0 : parse_count(text, 1, fastest);
                   });
    set.add_flag("--half-duplex", options.half_duplex, "At half duplex")->needs(speed);
    set.add_flag("!--no-autoneg", options.negotiate, "Force the speed; the other end must too")
        ->needs(speed);
    add_choice<std::optional<bool>>(set, "--loopback", options.loopback,
                                    {{"on", true}, {"off", false}},
                                    "Receive what is sent, instead of the cable's frames");
    set.callback([&] { set_port(options); });
}

void add_move(CLI::App& port, const char* name, const char* help, Driver driver, Options& options)
{
    add_change(port, name, help, options).callback([&options, driver] {
        Interface interface = find_for_change(options, false);
        if (needs_move(interface, driver))
            interface = move_to_driver(find_for_change(options, true), driver);
        show_ports({interface.name}, options.json);
    });
}

} // namespace

void add_port_command(CLI::App& program)
{
    const auto options = std::make_shared<Options>();
    CLI::App& port = *program.add_subcommand("port", "Show and change NICs and their drivers");
    port.require_subcommand(0, 1);

    CLI::App& show = *port.add_subcommand("show", "Show driver, link, queues and XDP (default)");
    show.add_option("-i,--interface,interface", options->names, "The NICs (all)")->type_name("IF");
    show.add_flag("--json", options->json, "Print JSON");
    show.callback([options] { show_ports(options->names, options->json); });

    add_set(port, *options);
    add_move(port, "bind", "Move an 82574L to the wirelat driver", Driver::ours, *options);
    add_move(port, "release", "Give it back to the kernel's driver", Driver::stock, *options);

    port.callback([&port] {
        if (port.get_subcommands().empty())
            show_ports({}, false);
    });
    port.footer("Examples:\n"
                "  wirelat port show eth1 --json\n"
                "  wirelat port set eth1 --speed 100 --up\n"
                "  wirelat port bind eth1");
}

} // namespace wirelat
