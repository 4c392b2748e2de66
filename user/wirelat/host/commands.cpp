// SPDX-License-Identifier: MIT
#include "user/wirelat/host/commands.hpp"

#include "user/system/process.hpp"
#include "user/tuning/journal.hpp"
#include "user/tuning/settings.hpp"
#include "user/wirelat/host/output.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wirelat {
namespace {

/// Keeps a run from changing the NIC meanwhile, or we would take its passing values for the old
/// ones.
class RunsKeptOut {
public:
    explicit RunsKeptOut(const Interface& interface) : journal_(interface, Journal::of_a_run)
    {
        journal_.hold();
        journal_.undo(); // What a killed run left.
        journal_.hold();
    }
    RunsKeptOut(const RunsKeptOut&) = delete;
    ~RunsKeptOut() { journal_.remove_if_empty(); }

private:
    Journal journal_;
};

/// The host's settings have a journal of their own, so that NICs can be tuned and undone in any
/// order.
struct Journals {
    explicit Journals(const Interface& interface)
        : nic(interface, Journal::of_tuning), host({}, Journal::of_tuning)
    {
    }

    Journal& of(const std::string& setting) { return is_host_setting(setting) ? host : nic; }

    /// The NIC goes first, because its driver may place its interrupts anew.
    Journal::Outcome undo(size_t nic_kept, size_t host_kept)
    {
        Journal::Outcome outcome = nic.undo(nic_kept);
        const Journal::Outcome more = host.undo(host_kept);
        outcome.restored.insert(outcome.restored.end(), more.restored.begin(), more.restored.end());
        outcome.failures.insert(outcome.failures.end(), more.failures.begin(), more.failures.end());
        return outcome;
    }

    Journal nic;
    Journal host;
};

Tuning plan(const HostOptions& options, const Interface& interface)
{
    Tuning tuning{.action = Tuning::Action::plan};
    for (const Finding& finding : examine(options.examination)) {
        const bool is_allowed =
            !finding.only_by_name || std::ranges::count(options.also, finding.id) != 0;
        for (const std::string& name : finding.saved)
            if (const auto value = read_setting(interface, name))
                tuning.saved.emplace_back(name, *value);
        if (finding.status > Status::warn || finding.id.starts_with("wirelat."))
            continue;
        if (finding.remedies.empty() || !is_allowed) {
            tuning.left.push_back(finding);
            continue;
        }
        for (const Remedy& remedy : finding.remedies)
            if (const auto old = read_setting(interface, remedy.name); old && old != remedy.value)
                tuning.steps.push_back({finding.id, remedy, *old});
    }
    return tuning;
}

void take_step(Journals& journals, Step& step)
{
    if (stop_requested())
        throw Error(EINTR, "interrupted");
    try {
        journals.of(step.remedy.name).set(step.remedy.name, step.remedy.value);
    } catch (const Error& error) {
        // For a managed interrupt, older kernels say EIO and newer ones EPERM.
        if (!step.remedy.may_be_refused ||
            (error.code() != EIO && error.code() != EPERM && error.code() != EINVAL))
            throw;
        step.refusal = error.what();
    }
}

void apply(Tuning& tuning, const Interface& interface)
{
    Journals journals(interface);
    journals.host.hold();
    journals.nic.hold();
    const size_t nic_kept = journals.nic.entries().size();
    const size_t host_kept = journals.host.entries().size();

    catch_stop_signals();
    try {
        for (const Journal::Entry& entry : tuning.saved)
            if (!tuning.steps.empty())
                journals.host.save(entry);

        // A driver that restarts may move its interrupts, so the host's turn comes again after.
        for (const bool of_host : {true, false, true})
            for (Step& step : tuning.steps)
                if (is_host_setting(step.remedy.name) == of_host && step.refusal.empty())
                    take_step(journals, step);
        for (const auto& [name, value] : tuning.saved)
            if (name.starts_with("/proc/irq/") && read_setting(interface, name))
                journals.host.set(name, value);
    } catch (const Error& error) {
        const auto failures = journals.undo(nic_kept, host_kept).failures;
        if (failures.empty())
            throw Error(error.code(), "{}; all that this run changed is as it was", error.what());
        throw Error(error.code(), "{}; and rolling back failed: {}; try --undo", error.what(),
                    fmt::join(failures, "; "));
    }

    journals.nic.remove_if_empty();
    journals.host.remove_if_empty();
    tuning.action = Tuning::Action::apply;
}

void undo(const Interface& interface, bool as_json)
{
    Journals journals(interface);
    for (Journal* journal : {&journals.host, &journals.nic})
        if (journal->exists())
            journal->hold();

    const Journal::Outcome outcome = journals.undo(0, 0);
    Tuning tuning{.action = Tuning::Action::undo};
    for (const auto& [name, value] : outcome.restored)
        tuning.steps.push_back({.remedy = {name, value}});
    print_tuning(tuning, as_json);
    if (!outcome.failures.empty())
        throw Error(EIO, "{}; what failed is still saved for another --undo",
                    fmt::join(outcome.failures, "; "));
}

} // namespace

void run_doctor(const HostOptions& options)
{
    print_findings(examine(options.examination), options.json, options.all);
}

void run_tune(const HostOptions& options)
{
    const Interface interface = nic_beneath(find_interface(options.examination.interface));
    std::optional<RunsKeptOut> exclusion;
    if (options.apply || options.undo)
        exclusion.emplace(interface);
    if (options.undo) {
        undo(interface, options.json);
        return;
    }
    Tuning tuning = plan(options, interface);
    if (options.apply)
        apply(tuning, interface);
    print_tuning(tuning, options.json);
}

} // namespace wirelat
