// SPDX-License-Identifier: MIT
#include "user/wirelat/host/output.hpp"

#include "user/measure/distribution.hpp"
#include "user/system/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

Json findings_json(const std::vector<Finding>& findings)
{
    Json list = Json::array();
    for (const Finding& finding : findings)
        list.push_back({{"id", finding.id},
                        {"status", name_of(finding.status)},
                        {"found", finding.found},
                        {"why", finding.why},
                        {"fix", finding.fix}});
    return list;
}

void print_briefly(const Finding& finding)
{
    const bool has_hint = finding.status == Status::unknown && !finding.fix.empty();
    fmt::print("{:<8}{:<23}{}{}\n", name_of(finding.status), finding.id, printable(finding.found),
               has_hint ? ". " + printable(finding.fix) : "");
}

void print_fault(const Finding& finding)
{
    print_briefly(finding);
    fmt::print("        why: {}\n        fix: {}\n\n", finding.why, printable(finding.fix));
}

void print_steps(const Tuning& tuning)
{
    const auto shown = [](const std::string& value) {
        return value.empty() ? "nothing" : printable(value);
    };
    std::string finding;
    for (const Step& step : tuning.steps) {
        if (step.finding != std::exchange(finding, step.finding))
            fmt::print("{}\n", step.finding);
        if (tuning.action == Tuning::Action::undo)
            fmt::print("{} is {} again\n", printable(step.remedy.name), shown(step.remedy.value));
        else if (step.refusal.empty())
            fmt::print("  {}: {} -> {}\n", printable(step.remedy.name), shown(step.old),
                       shown(step.remedy.value));
        else
            fmt::print("  {}: stays {}, as the kernel manages it\n", printable(step.remedy.name),
                       shown(step.old));
    }
}

} // namespace

void print_findings(const std::vector<Finding>& findings, bool as_json, bool all)
{
    if (as_json) {
        fmt::print("{}",
                   json_text({{"schema", json_schema}, {"findings", findings_json(findings)}}));
        return;
    }

    std::array<size_t, 4> counts{};
    for (const Finding& finding : findings) {
        counts.at(static_cast<size_t>(finding.status))++;
        if (finding.status <= Status::warn)
            print_fault(finding);
        else if (finding.status == Status::unknown || all)
            print_briefly(finding);
    }
    fmt::print("\n{} fail, {} warn, {} unknown, {} ok{}\n", counts[0], counts[1], counts[2],
               counts[3], all ? "" : " (--all lists those)");
}

void print_tuning(const Tuning& tuning, bool as_json)
{
    constexpr std::array actions{"plan", "apply", "undo"};
    if (as_json) {
        Json json{{"schema", json_schema},
                  {"action", actions.at(static_cast<size_t>(tuning.action))},
                  {"changes", Json::array()},
                  {"left", findings_json(tuning.left)}};
        for (const Step& step : tuning.steps) {
            Json& change = json["changes"].emplace_back(
                Json{{"setting", step.remedy.name}, {"value", step.remedy.value}});
            if (tuning.action != Tuning::Action::undo)
                change.update({{"old", step.old},
                               {"finding", step.finding},
                               {"refused", !step.refusal.empty()}});
        }
        fmt::print("{}", json_text(json));
        return;
    }

    print_steps(tuning);
    if (!tuning.left.empty())
        fmt::print("\nLeft to you:\n");
    for (const Finding& finding : tuning.left)
        fmt::print("  {}: {}\n    {}\n", finding.id, printable(finding.found),
                   finding.only_by_name ? "It weakens a safeguard, so it needs --also " + finding.id
                                        : printable(finding.fix));

    if (tuning.steps.empty())
        fmt::print("{}Nothing to {}.\n", tuning.left.empty() ? "" : "\n",
                   tuning.action == Tuning::Action::undo ? "undo" : "change");
    else if (tuning.action == Tuning::Action::plan)
        fmt::print(
            "\nNothing was changed. --apply does this; changes to a NIC may restart its link.\n");
    else if (tuning.action == Tuning::Action::apply)
        fmt::print("\nApplied, until --undo or a reboot.\n");
}

} // namespace wirelat
