// SPDX-License-Identifier: MIT
// Which CPUs the interrupts go to.
#include "user/doctor/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wirelat {
namespace {

struct Interrupt {
    std::string number;
    CpuSet allowed;
    CpuSet effective; ///< many controllers deliver to just one of those allowed

    [[nodiscard]] std::string setting() const
    {
        return "/proc/irq/" + number + "/smp_affinity_list";
    }
};

std::optional<Interrupt> read_interrupt(const Files& files, const std::string& number)
{
    Interrupt interrupt{number};
    const auto allowed = files.cpus(interrupt.setting());
    if (!allowed)
        return std::nullopt;
    interrupt.allowed = *allowed;
    // A move takes effect only at the next interrupt.
    const CpuSet effective =
        files.cpus("/proc/irq/" + number + "/effective_affinity_list").value_or(*allowed);
    interrupt.effective = effective.none() || (effective & *allowed).any() ? effective : *allowed;
    return interrupt;
}

std::vector<std::string> nic_interrupts(const Host& host)
{
    if (!host.device)
        return {};
    std::vector<std::string> numbers = host.files.numbered(*host.device + "/msi_irqs");
    if (const auto line = host.files.number(*host.device + "/irq"); numbers.empty() && line > 0)
        numbers.push_back(std::to_string(line.value_or(0)));
    return numbers;
}

/// The first few, and a count of the rest.
std::string listed(std::vector<std::string> names)
{
    constexpr size_t most = 5;
    const size_t more = names.size() - std::min(names.size(), most);
    names.resize(names.size() - more);
    return fmt::format("{}{}", fmt::join(names, ", "),
                       more != 0 ? fmt::format(" and {} more", more) : "");
}

void check_nic_interrupts(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("placement.nic_irqs", Weight::high,
                             "The NIC's interrupts belong on its own node, and beside the "
                             "program's CPUs rather than on them.");
    const CpuSet near = (host.node ? host.cpus_of_node(*host.node) : host.online) & host.online;
    const CpuSet beside = host.housekeeping(near);

    // With no CPU of that node to spare, sharing one costs less than leaving the node.
    const CpuSet good = beside.any() ? beside : near & host.judged();
    const CpuSet bad = host.online & (beside.any() ? host.chosen | ~near : ~near);
    const std::vector<unsigned> targets = members(good);
    std::vector<std::string> astray;
    size_t count = 0;
    for (const std::string& number : nic_interrupts(host)) {
        const auto interrupt = read_interrupt(host.files, number);
        if (!interrupt || interrupt->effective.none() || targets.empty())
            continue;
        if ((interrupt->effective & bad).any()) {
            astray.push_back(fmt::format("{} on {}", number, cpus_text(interrupt->effective)));
            check.set(interrupt->setting(), std::to_string(targets[count % targets.size()]), true);
        } else {
            check.save(interrupt->setting()); // A driver that restarts may place it anew.
        }
        count++;
    }
    if (!astray.empty())
        check.is(Status::warn, "{} has interrupt {}, and they belong on {}", host.label,
                 listed(astray), cpus_text(good));
    else if (count != 0)
        check.is(Status::ok, "its {} interrupts are where they belong", count);
}

void check_other_interrupts(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add(
        "placement.other_irqs", Weight::medium,
        "Each interrupt on the program's CPU stops it for microseconds, and displaces its cache.");
    if (check.lacks_cpus())
        return;

    const std::vector<std::string> own = nic_interrupts(host);
    const CpuSet others = host.housekeeping(host.online);
    std::vector<std::string> intruders;
    bool is_known = false;
    for (const std::string& number : host.files.numbered("/proc/irq")) {
        const auto interrupt = read_interrupt(host.files, number);
        is_known = is_known || interrupt;
        if (!interrupt || (interrupt->effective & host.chosen).none() ||
            std::ranges::count(own, number) != 0)
            continue;
        const std::string handlers =
            host.files.text("/sys/kernel/irq/" + number + "/actions").value_or("?");
        if (handlers.empty() || handlers == "(null)")
            continue;
        intruders.push_back(fmt::format("{} ({})", number, handlers));
        const CpuSet left = interrupt->allowed & others;
        if (others.any())
            check.set(interrupt->setting(), cpu_list_text(left.any() ? left : others), true);
    }

    if (!intruders.empty())
        check
            .is(Status::warn, "interrupt {} can land on {}", listed(intruders),
                cpus_text(host.chosen))
            .fix("{}", others.any() ? "Those that the kernel manages, such as NVMe's, move only "
                                      "with isolcpus=managed_irq"
                                    : "Leave a CPU out of --cpus for them");
    else if (is_known)
        check.is(Status::ok, "no other interrupt goes to {}", cpus_text(host.chosen));
}

void check_irqbalance(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("placement.irqbalance", Weight::medium,
                             "It moves interrupts every ten seconds, and undoes any placement.");

    // Without the kernel's own threads in view, this is a container, or /proc hides other users.
    if (host.runs("irqbalance"))
        check.is(Status::warn, "irqbalance is running").fix("systemctl disable --now irqbalance");
    else if (host.runs("kthreadd"))
        check.is(Status::ok, "irqbalance is not running");
    else
        check.is(Status::unknown, "the host's processes are not in view");
}

} // namespace

void check_interrupts(Checks& checks)
{
    if (checks.host.device)
        check_nic_interrupts(checks);
    if (checks.host.for_latency)
        check_other_interrupts(checks);
    check_irqbalance(checks);
}

} // namespace wirelat
