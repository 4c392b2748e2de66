// SPDX-License-Identifier: MIT
// Runs the checks, and ranks what they find.
#include "user/doctor/checks.hpp"
#include "user/system/text.hpp"
#include "user/tuning/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wirelat {
namespace {

/// One command for each remedy, unless there are too many to type.
std::string commands_for(const Finding& finding, const Host& host)
{
    constexpr size_t most = 4;
    std::vector<std::string> commands;
    for (const Remedy& remedy : finding.remedies)
        if (commands.size() < most)
            commands.push_back(command_for_setting(host.name, remedy.name, remedy.value));
    std::string text = fmt::format("{}", fmt::join(commands, "; "));
    if (finding.remedies.size() > most)
        text += fmt::format("; and {} more, which `wirelat tune` lists",
                            finding.remedies.size() - most);
    return text;
}

std::vector<Finding> ranked(Checks& checks)
{
    for (Finding& finding : checks.findings)
        if (!finding.remedies.empty())
            finding.fix = commands_for(finding, checks.host) +
                          (finding.fix.empty() ? "" : ". " + finding.fix);

    std::vector<Finding> findings(checks.findings.begin(), checks.findings.end());
    std::ranges::sort(findings, {}, [](const Finding& finding) {
        return std::tie(finding.status, finding.weight, finding.id);
    });
    return findings;
}

void check_settings(Checks& checks)
{
    if (!checks.host.name.empty()) {
        check_pcie(checks);
        check_network(checks);
    }
    check_placement(checks);
    check_interrupts(checks);
    check_cpus(checks);
    check_kernel(checks);
}

} // namespace

std::vector<Finding> examine(const Examination& examination)
{
    const Host host(examination);
    Checks checks(host);
    check_settings(checks);
    check_support(checks);
    check_by_measuring(checks, examination.measures);
    return ranked(checks);
}

std::vector<Finding> findings_that_bear(const Examination& examination)
{
    constexpr size_t most = 3;
    try {
        const Host host(examination);
        Checks checks(host);
        check_settings(checks);
        std::vector<Finding> findings = ranked(checks);
        std::erase_if(findings, [](const Finding& finding) {
            return finding.status > Status::warn ||
                   (finding.status == Status::warn && finding.weight != Weight::high);
        });
        findings.resize(std::min(findings.size(), most));
        return findings;
    } catch (const Error&) {
        return {};
    }
}

void mention(const std::vector<Finding>& findings, const Examination& examination)
{
    for (const Finding& finding : findings)
        fmt::print(stderr, "note: {}: {}\n", finding.id, printable(finding.found));
    if (!findings.empty())
        fmt::print(stderr, "note: for the fixes, run: wirelat doctor -i {}{}{}\n",
                   examination.interface.empty() ? "IF" : shell_word(examination.interface),
                   examination.cpus.any() ? " --cpus " + cpu_list_text(examination.cpus) : "",
                   examination.profile == TuningProfile::throughput ? " --profile throughput" : "");
}

const char* name_of(Status status)
{
    constexpr std::array names{"fail", "warn", "unknown", "ok"};
    return names.at(static_cast<size_t>(status));
}

} // namespace wirelat
