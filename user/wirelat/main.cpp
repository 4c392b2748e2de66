// SPDX-License-Identifier: MIT
#include "user/cli/command_line.hpp"
#include "user/wirelat/port/command.hpp"

int main(int argc, char** argv)
{
    return wirelat::run_program("wirelat", argc, argv, [](CLI::App& program) {
        program.description("Prepares a host and its NICs for low latency.");
        wirelat::add_port_command(program);
    });
}
