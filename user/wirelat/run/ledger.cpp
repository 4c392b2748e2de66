// SPDX-License-Identifier: MIT
#include "user/wirelat/run/ledger.hpp"

#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

// A server may open a socket for each request.
constexpr size_t most_lines = 32;
constexpr size_t most_kinds = 256;
constexpr size_t most_accounts = 256;

void add(preload::Counts& sum, const preload::Counts& more)
{
    sum.fast_sent += more.fast_sent;
    sum.fast_received += more.fast_received;
    sum.kernel_sent += more.kernel_sent;
    sum.kernel_received += more.kernel_received;
}

std::string row(const preload::Counts& counts, const std::string& name)
{
    return fmt::format("{:>14}{:>14}{:>14}{:>14}  {}", format_count(counts.fast_sent),
                       format_count(counts.kernel_sent), format_count(counts.fast_received),
                       format_count(counts.kernel_received), name);
}

void put_counts(Json& object, const preload::Counts& counts)
{
    object["fast"] = {{"sent", counts.fast_sent}, {"received", counts.fast_received}};
    object["kernel"] = {{"sent", counts.kernel_sent}, {"received", counts.kernel_received}};
}

} // namespace

void Ledger::say(const std::string& line)
{
    std::fprintf(stderr, "wirelat run: %s\n", line.c_str());
}

void Ledger::note(const std::string& kind, const std::string& line)
{
    const bool is_new = kinds_.size() < most_kinds && kinds_.insert(kind).second;
    if (lines_++ < most_lines || is_new)
        say(line);
    if (lines_ == most_lines)
        say("from now on it tells only of new reasons; --stats counts every socket");
}

void Ledger::close(const Account& account)
{
    add(total_, account.counts);

    const Account others{.name = "other sockets"};
    const auto find = [&](const Account& wanted) {
        return std::ranges::find_if(accounts_, [&](const Account& known) {
            return known.name == wanted.name && known.process == wanted.process;
        });
    };
    const Account& like = account.process.empty() || find(account) != accounts_.end() ||
                                  accounts_.size() < most_accounts
                              ? account
                              : others;
    if (find(like) == accounts_.end())
        accounts_.push_back({.name = like.name, .process = like.process});

    Account& sum = *find(like);
    sum.was_accelerated = sum.was_accelerated || account.was_accelerated;
    sum.reason = like.reason;
    add(sum.counts, account.counts);
}

void Ledger::print_counts() const
{
    std::string table = fmt::format("{:>14}{:>14}{:>14}{:>14}", "sent fast", "by kernel",
                                    "received fast", "by kernel");
    for (const Account& account : accounts_)
        table +=
            "\n" + row(account.counts,
                       account.name + (account.process.empty() ? "" : " of " + account.process) +
                           (account.reason.empty() ? "" : ": " + account.reason));
    say("datagrams\n" + table + "\n" + row(total_, "in all"));
}

std::string Ledger::json(const std::string& interface, const char* mode) const
{
    Json result{{"schema", json_schema}, {"interface", interface}, {"mode", nullptr}};
    if (mode != nullptr)
        result["mode"] = mode;
    put_counts(result, total_);

    auto& sockets = result["sockets"] = Json::array();
    for (const Account& account : accounts_) {
        sockets.push_back({{"name", account.name},
                           {"process", account.process},
                           {"accelerated", account.was_accelerated},
                           {"reason", account.reason}});
        put_counts(sockets.back(), account.counts);
    }
    return json_text(result);
}

} // namespace wirelat
