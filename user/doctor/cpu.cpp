// SPDX-License-Identifier: MIT
// How fast the CPUs run, and how deeply they sleep.
#include "user/doctor/checks.hpp"

namespace wirelat {
namespace {

/// The kernel forgets these when it leaves a governor.
void save_tunables(const Files& files, Check& check, unsigned cpu, const std::string& governor)
{
    const std::string own = cpu_folder(cpu) + "/cpufreq/";
    for (const std::string& folder :
         {own + governor + '/', "/sys/devices/system/cpu/cpufreq/" + governor + '/'})
        for (const std::string& name : files.names(folder))
            check.save(folder + name);
    check.save(own +
               (governor == "userspace" ? "scaling_setspeed" : "energy_performance_preference"));
}

void check_governor(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add(
        "cpu.governor", Weight::high,
        "Any other governor lowers the clock between bursts, and takes milliseconds to raise it.");
    CpuSet slow;
    CpuSet unread;
    std::string governor;
    for (const unsigned cpu : members(host.judged())) {
        const std::string path = cpu_folder(cpu) + "/cpufreq/scaling_governor";
        const auto name = host.files.text(path);
        unread[cpu] = !name;
        if (name && name != "performance") {
            slow.set(cpu);
            governor = *name;
            save_tunables(host.files, check, cpu, *name);
            check.set(path, "performance");
        }
    }
    if (slow.any())
        check.is(Status::warn, "the governor is {} on {}", governor, cpus_text(slow));
    else if (unread.any() || host.judged().none())
        check.is(Status::unknown,
                 "the kernel does not set the clock here; the firmware or the hypervisor does");
    else
        check.is(Status::ok, "the governor is performance on {}", cpus_text(host.judged()));
}

void check_clock_limit(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("cpu.clock_limit", Weight::high, "No governor goes above this limit.");
    CpuSet capped;
    bool is_known = host.judged().any();
    std::pair<int64_t, int64_t> example;
    for (const unsigned cpu : members(host.judged())) {
        const auto limit = host.files.number(cpu_folder(cpu) + "/cpufreq/scaling_max_freq");
        const auto top = host.files.number(cpu_folder(cpu) + "/cpufreq/cpuinfo_max_freq");

        // With turbo off, or under acpi-cpufreq, the limit stands a step below the top by itself.
        const auto base = host.files.number(cpu_folder(cpu) + "/cpufreq/base_frequency");
        is_known = is_known && limit && top;
        if (limit && top && *limit < base.value_or(*top * 6 / 10)) {
            capped.set(cpu);
            example = {*limit, *top};
        }
    }

    // A limit is often there for heat or power, so it is the administrator's to lift.
    if (capped.any())
        check
            .is(Status::warn, "the clock is held to {} MHz of {} on {}", example.first / 1000,
                example.second / 1000, cpus_text(capped))
            .fix("cpupower -c {} frequency-set -u {}", cpu_list_text(capped), example.second);
    else if (is_known)
        check.is(Status::ok, "the clock is not held down");
}

void check_turbo(Checks& checks)
{
    const Files& files = checks.host.files;
    Check check = checks.add(
        "cpu.turbo", Weight::low,
        "Turbo runs a busy core faster, though its speed then varies with the other cores' load.");
    for (const auto& [path, on] : {std::pair{"/sys/devices/system/cpu/intel_pstate/no_turbo", 0},
                                   {"/sys/devices/system/cpu/cpufreq/boost", 1}}) {
        const auto value = files.number(path);
        if (value == on)
            check.is(Status::ok, "turbo is on");
        else if (value)
            check.is(Status::warn, "turbo is off")
                .fix("Unless that is for a steady clock: echo {} > {}", on, path);
        if (value)
            return;
    }
}

void check_idle_states(Checks& checks)
{
    constexpr int64_t quick_microseconds = 5;
    const Host& host = checks.host;
    Check check = checks.add(
        "cpu.idle_states", Weight::high,
        "A packet that finds its CPU asleep waits for it to wake. Staying awake costs power.");
    CpuSet sleepy;
    bool is_known = host.judged().any();
    std::pair<int64_t, std::string> deepest;
    for (const unsigned cpu : members(host.judged())) {
        const std::vector<std::string> states =
            host.files.numbered(cpu_folder(cpu) + "/cpuidle", "state");

        // A limit of 0 is none, and "n/a" allows no sleep at all.
        const auto limit =
            host.files.text(cpu_folder(cpu) + "/power/pm_qos_resume_latency_us").value_or("0");
        const int64_t allowed = limit == "0" ? INT64_MAX : leading_number(limit).value_or(0);
        is_known = is_known && !states.empty();
        for (const std::string& state : states) {
            const std::string folder = fmt::format("{}/cpuidle/{}/", cpu_folder(cpu), state);
            const auto latency = host.files.number(folder + "latency");
            is_known = is_known && latency;
            if (!latency || *latency <= quick_microseconds || *latency > allowed ||
                host.files.number(folder + "disable") == 1)
                continue;
            sleepy.set(cpu);
            check.set(folder + "disable", "1");
            if (*latency > deepest.first)
                deepest = {*latency, host.files.text(folder + "name").value_or(state)};
        }
    }

    if (sleepy.any())
        check.is(Status::warn, "{} may sleep in {}, which takes {} \u00b5s to leave",
                 cpus_text(sleepy), deepest.second, deepest.first);
    else if (is_known)
        check.is(Status::ok, "no idle state in use takes over {} \u00b5s to leave",
                 quick_microseconds);
    else if (host.boot_parameter("idle") == "poll")
        check.is(Status::ok, "idle CPUs poll");
    else
        check.is(Status::unknown,
                 "the kernel lists no idle states; the firmware or the hypervisor decides");
}

} // namespace

void check_cpus(Checks& checks)
{
    check_governor(checks);
    check_clock_limit(checks);
    check_turbo(checks);
    if (checks.host.for_latency)
        check_idle_states(checks);
}

} // namespace wirelat
