// SPDX-License-Identifier: MIT
// What the kernel itself does on the chosen CPUs.
#include "user/doctor/checks.hpp"
#include "user/system/handles.hpp"

#include <linux/audit.h>
#include <linux/netlink.h>
#include <sys/socket.h>

namespace wirelat {
namespace {

/// `covered` are the CPUs that a boot parameter has taken.
void check_parameter(Checks& checks, const char* name, Weight weight, const char* why,
                     const std::optional<CpuSet>& covered, const char* flags = "")
{
    const Host& host = checks.host;
    Check check = checks.add(std::string("kernel.") + name, weight, why);
    if (check.lacks_cpus() || !covered)
        return;
    const CpuSet missing = host.chosen & ~*covered;
    if (missing.none())
        check.is(Status::ok, "{} covers {}", name, cpus_text(host.chosen));
    else if (((host.chosen | *covered) & host.online) == host.online)
        check.is(Status::warn, "{} leaves out {}", name, cpus_text(missing))
            .fix("Leave a CPU out of --cpus for the kernel's own work");
    else
        check.is(Status::warn, "{} leaves out {}", name, cpus_text(missing))
            .fix("Boot with {}={}{}", name, flags, cpu_list_text(host.chosen | *covered));
}

void check_isolation(Checks& checks)
{
    const Host& host = checks.host;
    const bool has_parameters = host.files.text("/proc/cmdline").has_value();
    check_parameter(
        checks, "isolcpus", Weight::medium,
        "The scheduler puts other tasks on a CPU that is not isolated, for milliseconds at a time.",
        host.files.cpus("/sys/devices/system/cpu/isolated"), "managed_irq,domain,");

    // A kernel that cannot stop the tick has no such file.
    const auto tickless = host.files.cpus("/sys/devices/system/cpu/nohz_full");
    check_parameter(checks, "nohz_full", Weight::low,
                    "The timer tick stops a CPU 100 to 1,000 times a second. Doing without needs "
                    "CONFIG_NO_HZ_FULL, and makes system calls dearer.",
                    tickless || !has_parameters ? tickless : CpuSet());

    const std::string offloaded = host.boot_parameter("rcu_nocbs").value_or("");
    auto covered = offloaded == "all" ? host.online : read_cpu_list(offloaded);
    if (covered)
        *covered |= tickless.value_or(CpuSet());
    check_parameter(checks, "rcu_nocbs", Weight::low,
                    "RCU's callbacks run in batches, on the CPU that queued them.",
                    has_parameters ? covered : std::nullopt);
}

void check_default_affinity(Checks& checks)
{
    constexpr const char* path = "/proc/irq/default_smp_affinity";
    const Host& host = checks.host;
    Check check =
        checks.add("kernel.irqaffinity", Weight::low,
                   "An interrupt that a driver asks for later may go to any of these CPUs.");
    const auto text = host.files.text(path);
    const auto mask = text ? read_cpu_mask(*text) : std::nullopt;
    if (check.lacks_cpus() || !text || !mask)
        return;
    const CpuSet others = host.housekeeping(host.online);
    if ((*mask & host.chosen).none()) {
        check.is(Status::ok, "new interrupts keep off {}", cpus_text(host.chosen));
        return;
    }
    check.is(Status::warn, "new interrupts may go to {}", cpus_text(*mask & host.chosen));
    if (others.any())
        check.set(path, cpu_mask_text((*mask & others).any() ? *mask & others : others, *text))
            .fix("To keep it, boot with irqaffinity={}", cpu_list_text(others));
    else
        check.fix("Leave a CPU out of --cpus for them");
}

void check_clock_source(Checks& checks)
{
    const std::string folder = "/sys/devices/system/clocksource/clocksource0/";
    const Files& files = checks.host.files;
    Check check = checks.add("kernel.clock_source", Weight::high,
                             "A clock outside the CPU takes a microsecond or more to read, which "
                             "every time stamp pays.");
    const auto source = files.text(folder + "current_clocksource");
    if (!source)
        return;
    if (source != "hpet" && source != "acpi_pm" && source != "jiffies" &&
        source != "refined-jiffies" && source != "pit") {
        check.is(Status::ok, "the clock source is {}", *source);
        return;
    }
    check.is(Status::fail, "the clock source is {}", *source);
    if ((' ' + files.text(folder + "available_clocksource").value_or("") + ' ').find(" tsc ") !=
        std::string::npos)
        check.fix("echo tsc > {}current_clocksource, and take any clocksource= out of the boot "
                  "parameters",
                  folder);
    else
        check.fix("The kernel distrusts the TSC: see `dmesg | grep -i tsc`, and update the BIOS");
}

void check_throttling(Checks& checks)
{
    constexpr const char* path = "/proc/sys/kernel/sched_rt_runtime_us";
    Check check = checks.add("kernel.rt_throttling", Weight::low,
                             "It stops a spinning real-time task for a part of every second. It "
                             "also keeps such a task from locking up the host.");
    const auto runtime = checks.host.files.number(path);
    const auto period = checks.host.files.number("/proc/sys/kernel/sched_rt_period_us");
    if (!runtime || !period)
        return;
    if (*runtime < 0 || *runtime >= *period)
        check.is(Status::ok, "real-time tasks are not throttled");
    else
        check
            .is(Status::warn, "real-time tasks are stopped for {} ms of every {}",
                (*period - *runtime) / 1000, *period / 1000)
            .set(path, "-1")
            .only_by_name();
}

void check_watchdog(Checks& checks)
{
    constexpr const char* path = "/proc/sys/kernel/watchdog_cpumask";
    const Host& host = checks.host;
    Check check = checks.add("kernel.watchdog", Weight::low,
                             "The lockup detectors interrupt each CPU every few seconds. Without "
                             "them, a hung CPU goes unreported.");
    const auto enabled = host.files.number("/proc/sys/kernel/watchdog");
    const auto watched = host.files.cpus(path);
    if (enabled == 0) {
        check.is(Status::ok, "the lockup detectors are off");
    } else if (enabled && watched && !check.lacks_cpus()) {
        const CpuSet touched = *watched & host.chosen;
        if (touched.none())
            check.is(Status::ok, "the lockup detectors leave {} alone", cpus_text(host.chosen));
        else
            check.is(Status::warn, "the lockup detectors run on {}", cpus_text(touched))
                .set(path, cpu_list_text(*watched & ~host.chosen))
                .only_by_name();
    }
}

void check_machine_checks(Checks& checks)
{
    constexpr const char* path = "/sys/devices/system/machinecheck/machinecheck0/check_interval";
    Check check = checks.add("kernel.machine_checks", Weight::low,
                             "Polling stops every CPU for a moment. Without it, corrected hardware "
                             "errors may go unreported.");
    const auto interval = checks.host.files.number(path);
    if (interval == 0)
        check.is(Status::ok, "machine checks are not polled");
    else if (interval)
        check.is(Status::warn, "machine checks are polled every {} s", *interval)
            .set(path, "0")
            .only_by_name();
}

/// The kernel tells only root, and only outside a container.
std::optional<bool> ask_audit()
{
    struct {
        nlmsghdr header;
        audit_status status;
    } message{
        {.nlmsg_len = sizeof(nlmsghdr), .nlmsg_type = AUDIT_GET, .nlmsg_flags = NLM_F_REQUEST}};
    const Descriptor socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_AUDIT));
    const timeval patience{.tv_usec = 50'000};
    if (!socket ||
        setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        send(socket.get(), &message, sizeof message.header, 0) < 0 ||
        recv(socket.get(), &message, sizeof message, 0) < 0 ||
        message.header.nlmsg_type != AUDIT_GET)
        return std::nullopt;
    return message.status.enabled != 0;
}

void check_audit(Checks& checks)
{
    const Host& host = checks.host;
    Check check =
        checks.add("kernel.audit", Weight::low, "Auditing adds work to every system call.");
    std::optional<bool> enabled = host.files.is_live() ? ask_audit() : std::nullopt;
    if (!enabled && (host.runs("auditd") || host.boot_parameter("audit") == "0"))
        enabled = host.runs("auditd");

    if (enabled == true)
        check.is(Status::warn, "auditing is on")
            .fix("If your security policy allows it, boot with audit=0");
    else if (enabled)
        check.is(Status::ok, "auditing is off");
    else
        check.fix("Run as root");
}

std::optional<std::string> preemption_model(const Host& host)
{
    const auto version = host.files.text("/proc/version");
    if (!version)
        return std::nullopt;
    if (version->find("PREEMPT_RT") != std::string::npos)
        return "real-time";
    if (version->find("PREEMPT_DYNAMIC") == std::string::npos)
        return version->find("PREEMPT") != std::string::npos ? "full" : "none or voluntary";

    // As in "none (voluntary) full".
    const std::string models = host.files.text("/sys/kernel/debug/sched/preempt").value_or("");
    const size_t open = models.find('(');
    return open == std::string::npos ? host.boot_parameter("preempt")
                                     : models.substr(open + 1, models.find(')') - open - 1);
}

void check_preemption(Checks& checks)
{
    Check check = checks.add("kernel.preemption", Weight::low,
                             "Unless the kernel can be preempted, a woken task waits for whatever "
                             "system call runs on its CPU.");
    const auto model = preemption_model(checks.host);
    if (!model)
        check.is(Status::unknown, "the model is chosen at boot, and only debugfs shows it")
            .fix("Run as root, with debugfs mounted");
    else if (model == "full" || model == "real-time" || model == "lazy")
        check.is(Status::ok, "preemption is {}", *model);
    else
        check.is(Status::warn, "preemption is {}", *model)
            .fix("If the program sleeps on a shared CPU, boot with preempt=full");
}

} // namespace

void check_kernel(Checks& checks)
{
    check_clock_source(checks);
    check_audit(checks);
    if (!checks.host.for_latency)
        return;
    for (const auto check : {check_isolation, check_default_affinity, check_throttling,
                             check_watchdog, check_machine_checks, check_preemption})
        check(checks);
}

} // namespace wirelat
