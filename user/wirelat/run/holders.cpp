// SPDX-License-Identifier: MIT
#include "user/wirelat/run/holders.hpp"

#include "user/system/files.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace wirelat {
namespace {

/// The field after `skipped` others.
template <typename Value>
Value field_of(const std::string& line, int skipped)
{
    std::istringstream fields(line);
    std::string unused;
    for (int field = 0; field < skipped; field++)
        fields >> unused;
    Value value{};
    fields >> value;
    return value;
}

/// /proc/net/udp prints each word of an address as a number, in this machine's order.
Address read_address(std::string_view digits)
{
    constexpr size_t digits_a_word = 8;
    std::array<uint32_t, 4> words{};
    const size_t count = std::min(digits.size() / digits_a_word, words.size());
    for (size_t word = 0; word < count; word++)
        words.at(word) = std::stoul(std::string(digits.substr(word * digits_a_word, digits_a_word)),
                                    nullptr, 16);
    return address_from_bytes(words.data(), count * sizeof(uint32_t));
}

} // namespace

uint64_t start_time_of(pid_t pid)
{
    // The process's name comes before, and may hold anything.
    constexpr int fields_after_name = 20;
    const std::string status = read_value(fmt::format("/proc/{}/stat", pid)).value_or(")");
    return field_of<uint64_t>(status.substr(std::min(status.rfind(')'), status.size())),
                              fields_after_name);
}

std::string process_name(pid_t pid)
{
    return printable(read_value(fmt::format("/proc/{}/comm", pid)).value_or("?"));
}

Holders find_holders(const std::set<ino_t>& sockets, uint64_t since)
{
    Holders holders;
    for (const pid_t pid : list_processes()) {
        if (pid == getpid() || start_time_of(pid) < since)
            continue;
        const bool is_readable =
            for_each_descriptor(pid, [&](const auto&, const std::string& target) {
                constexpr std::string_view prefix = "socket:[";
                if (!target.starts_with(prefix))
                    return;
                if (const ino_t inode = std::stoull(target.substr(prefix.size()));
                    sockets.contains(inode))
                    holders.by_socket[inode].insert(pid);
            });
        if (!is_readable)
            holders.unreadable.insert(pid);
    }
    return holders;
}

bool has_twin(ino_t socket, const Address& address, uint16_t port)
{
    constexpr int fields_before_inode = 9;
    const std::string ending = fmt::format(":{:04X}", port);
    for (const char* path : {"/proc/self/net/udp", "/proc/self/net/udp6"}) {
        std::ifstream table(path);
        for (std::string line; std::getline(table, line);) {
            if (line.find(ending) == std::string::npos)
                continue;
            const auto local = field_of<std::string>(line, 1);
            if (!local.ends_with(ending) || field_of<ino_t>(line, fields_before_inode) == socket)
                continue;
            const Address other = read_address(local.substr(0, local.size() - ending.size()));
            if (is_wildcard(other) || is_wildcard(address) || other == address)
                return true;
        }
    }
    return false;
}

} // namespace wirelat
