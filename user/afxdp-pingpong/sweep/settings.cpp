// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/sweep/settings.hpp"

#include "user/afxdp-pingpong/results/tables.hpp"
#include "user/afxdp-pingpong/run/threads.hpp"
#include "user/system/text.hpp"
#include "user/tuning/settings.hpp"

#include <fmt/format.h>

namespace wirelat {
namespace {

constexpr Nanos deferral = 200 * microsecond;

template <typename Value>
std::string name_of(const Choices<Value>& choices, Value value)
{
    return std::ranges::find(choices, value, &std::pair<std::string, Value>::second)->first;
}

void do_without_need_wakeup(CommonOptions& common)
{
    if (!common.engine.is_on_sockets())
        common.engine.plan.need_wakeup = false;
}

Dimension paths(const EngineOptions& given)
{
    Dimension paths;
    if (given.plan.mode != WIRELAT_MODE_AUTO || given.is_on_sockets())
        return paths;
    for (const wirelat_mode mode : {WIRELAT_MODE_ZERO_COPY, WIRELAT_MODE_COPY})
        paths.emplace_back([mode](CommonOptions& common) { common.engine.plan.mode = mode; });
    if (given.kind == EngineKind::automatic && given.plan.need_wakeup)
        paths.emplace_back([](CommonOptions& common) { common.engine.kind = EngineKind::udp; });
    return paths;
}

/// Deferring interrupts pays only when a thread polls in their place, so the two are tried
/// together.
Dimension waits(const CommonOptions& given, const Interface& interface)
{
    Dimension waits;
    const bool is_free = given.engine.plan.wait == WIRELAT_WAIT_AUTO;
    for (const wirelat_wait wait : {WIRELAT_WAIT_BUSY_POLL, WIRELAT_WAIT_SLEEP})
        if (is_free)
            waits.emplace_back([wait](CommonOptions& common) { common.engine.plan.wait = wait; });

    const auto timeout = read_setting(interface, "gro_flush_timeout");
    if (timeout && !given.nic.irq_deferral)
        waits.emplace_back([is_free, is_off = timeout == "0"](CommonOptions& common) {
            common.nic.irq_deferral = is_off ? deferral : 0;
            if (is_free && is_off)
                common.engine.plan.wait = WIRELAT_WAIT_BUSY_POLL;
        });
    return waits;
}

Dimension coalescing(const Interface& interface)
{
    Dimension times;
    const auto current = read_setting(interface, "rx-usecs");
    for (const uint32_t time : {0, 10, 50})
        if (current &&
            (current != std::to_string(time) || read_setting(interface, "adaptive-rx") != "0"))
            times.emplace_back([time](CommonOptions& common) { common.nic.rx_usecs = time; });
    return times;
}

Dimension batches()
{
    Dimension batches;
    for (const uint32_t batch : {1, 16, 256})
        batches.emplace_back([batch](CommonOptions& common) { common.engine.batch = batch; });
    return batches;
}

/// A few, spread from the NIC's own node to the furthest.
Dimension cpus(const Interface& interface)
{
    constexpr size_t most = 6;
    const std::vector<unsigned> usable = usable_cpus(interface);
    const size_t count = usable.size() > 1 ? std::min(most, usable.size()) : 0;
    Dimension cpus;
    for (size_t step = 0; step < count; step++)
        cpus.emplace_back([cpu = usable[step * (usable.size() - 1) / (count - 1)]](
                              CommonOptions& common) { common.cpus = {cpu}; });
    return cpus;
}

std::string rate_text(const Rate& rate)
{
    if (rate.unit == Rate::Of::line)
        return fmt::format("{}%", 100 * rate.value);
    return fmt::format("{}{}", rate.value, rate.unit == Rate::Of::bits ? "bit" : "");
}

} // namespace

std::vector<Dimension> dimensions_for(const Options& options, const Interface& interface)
{
    const CommonOptions& given = options.common;
    const bool is_stream = options.sweep.goal == SweepOptions::Goal::pps;
    std::vector<Dimension> all;

    // On the peer's CPU, as a veth allows, everything else would drown in the scheduler's turns.
    if (given.cpus.empty())
        all.push_back(cpus(interface));
    all.push_back(paths(given.engine));
    all.push_back(waits(given, interface));
    all.push_back({do_without_need_wakeup});
    if (!given.nic.rx_usecs)
        all.push_back(coalescing(interface));
    if (!given.engine.batch && (is_stream || !options.traffic.rates.empty()))
        all.push_back(batches());
    return all;
}

std::string flags_for(const CommonOptions& common)
{
    const PortPlan& plan = common.engine.plan;
    std::vector<std::string> flags;
    if (!common.cpus.empty())
        flags.push_back(fmt::format("--cpu {}", fmt::join(common.cpus, ",")));
    if (common.engine.kind != EngineKind::automatic)
        flags.push_back("--engine " + name_of(engine_names(), common.engine.kind));
    if (plan.mode != WIRELAT_MODE_AUTO)
        flags.push_back("--mode " + name_of(mode_names(), plan.mode));
    if (plan.wait != WIRELAT_WAIT_AUTO)
        flags.push_back("--wait " + name_of(wait_names(), plan.wait));
    if (common.nic.irq_deferral)
        flags.push_back(fmt::format("--defer-irqs {}us",
                                    static_cast<double>(*common.nic.irq_deferral) / microsecond));
    if (!plan.need_wakeup)
        flags.emplace_back("--need-wakeup off");
    if (common.nic.rx_usecs)
        flags.push_back(fmt::format("--rx-usecs {}", *common.nic.rx_usecs));
    if (common.engine.batch)
        flags.push_back(fmt::format("--batch {}", *common.engine.batch));
    return fmt::format("{}", fmt::join(flags, " "));
}

std::string command_for(const Options& options, const CommonOptions& common)
{
    const TrafficOptions& traffic = options.traffic;
    std::string command = fmt::format(
        "afxdp-pingpong {} -i {} {}",
        options.sweep.goal == SweepOptions::Goal::pps ? "send" : "ping",
        shell_word(common.engine.plan.interface), to_text(traffic.peer.value_or(Address{})));
    if (common.port != CommonOptions().port)
        command += fmt::format(" --port {}", common.port);
    if (!traffic.sizes.empty() || common.engine.kind == EngineKind::tcp)
        command += " -s " + size_text(traffic.sizes.empty() ? default_sizes : traffic.sizes[0]);
    if (!traffic.rates.empty())
        command += " --rate " + rate_text(traffic.rates[0]);
    if (traffic.shape.poisson)
        command += " --poisson";
    if (traffic.shape.burst > 1)
        command += fmt::format(" --burst {}", traffic.shape.burst);
    const std::string flags = flags_for(common);
    return flags.empty() ? command : command + ' ' + flags;
}

} // namespace wirelat
