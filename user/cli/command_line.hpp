// SPDX-License-Identifier: MIT
// What the command-line programs share: option values, errors and exit statuses.
#pragma once

#include "user/measure/units.hpp"
#include "user/system/error.hpp"
#include "user/system/text.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <cstdio>

namespace wirelat {

/// Adds an option whose text `read` turns into a value, throwing an Error if it cannot.
template <typename Read>
CLI::Option* add_parsed(CLI::App& command, const std::string& names, const std::string& type,
                        const std::string& help, const Read& read)
{
    const std::string long_name = names.substr(names.rfind(',') + 1);
    const auto read_or_explain = [=](const std::string& text) {
        try {
            read(text);
        } catch (const Error& error) {
            throw CLI::ValidationError(long_name, error.what());
        }
    };
    return command.add_option_function<std::string>(names, read_or_explain, help)->type_name(type);
}

template <typename Target>
CLI::Option* add_count(CLI::App& command, const std::string& names, Target& target, uint64_t least,
                       uint64_t most, const std::string& help)
{
    return add_parsed(command, names, "N", help, [&target, least, most](const std::string& text) {
        target = parse_count(text, least, most);
    });
}

template <typename Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& target,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help)
{
    std::string listed;
    for (const auto& choice : choices)
        listed += (listed.empty() ? "" : "|") + choice.first;
    return add_parsed(
        command, name, listed, help, [&target, choices, listed](const std::string& text) {
            const auto chosen = std::ranges::find(choices, lower_case(trim(text)),
                                                  &std::pair<std::string, Value>::first);
            if (chosen == choices.end())
                throw Error(EINVAL, "'{}' is not one of {}", printable(text), listed);
            target = chosen->second;
        });
}

/// Adds -t, which counts in seconds unless it has a unit.
template <typename Target>
CLI::Option* add_time_limit(CLI::App& command, Target& target, const std::string& help)
{
    return add_parsed(command, "-t,--time", "SECONDS", help, [&target](const std::string& text) {
        target = parse_duration(text, second);
        if (target == 0)
            throw Error(EINVAL, "give a time above zero, or leave the option out");
    });
}

/// Builds a command line with `define` and runs it. Exits 2 on bad usage and 1 on failure.
template <typename Define>
int run_program(const char* name, int argc, char** argv, Define define,
                bool needs_subcommand = true) noexcept
{
    try {
        CLI::App program("", name);
        program.set_version_flag("--version", std::string(name) + " " WIRELAT_VERSION);
        program.require_subcommand(0, 1);
        define(program);
        try {
            program.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return program.exit(error) == 0 ? 0 : 2;
        }
        if (needs_subcommand && program.get_subcommands().empty()) {
            fmt::print(stderr, "{}", program.help());
            return 2;
        }
        check(std::fflush(stdout), "write the results");
        return 0;
    } catch (const std::exception& error) {
        std::fflush(stdout);
        std::fprintf(stderr, "%s: %s\n", name, error.what());
        return 1;
    }
}

} // namespace wirelat
