// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/latency/series.hpp"

#include "user/afxdp-pingpong/latency/breakdown.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/system/process.hpp"

namespace wirelat {

std::vector<PingPlan> plan_points(const Options& options, const Rig& rig)
{
    const TrafficOptions& traffic = options.traffic;
    PingPlan plan{.timeout = options.ping.timeout,
                  .in_flight = options.ping.in_flight,
                  .sleeps = rig.options.engine.plan.wait == WIRELAT_WAIT_SLEEP};
    if (options.ping.warm_up)
        plan.warm_up = {*options.ping.warm_up, never};
    if (traffic.count || options.common.time_limit)
        plan.run = {traffic.count.value_or(UINT64_MAX), options.common.time_limit.value_or(never)};

    std::vector<PingPlan> plans;
    for (const sockperf::Sizes& sizes :
         traffic.sizes.empty() ? std::vector{default_sizes} : traffic.sizes) {
        rig.require_fits(sizes.most);
        plan.sizes = sizes;
        if (traffic.rates.empty())
            plans.push_back(plan);
        for (const Rate& rate : traffic.rates) {
            plan.load = rig.load(traffic.shape, rate, sizes);
            plans.push_back(plan);
        }
    }
    return plans;
}

SeriesEnd run_series(const Options& options, std::span<const PingPlan> plans, const Rig& rig,
                     Engine& in, std::string subject)
{
    LatencyResult result{.one_way = plans[0].loopback.has_value(),
                         .is_sweep = plans.size() > 1,
                         .subject = std::move(subject)};
    result.points.reserve(plans.size());

    Output output(options.common);
    std::optional<OutputFile> hdr;
    std::optional<Breakdown> breakdown;
    std::optional<SampleLog> log;
    if (!options.ping.hdr.empty())
        hdr.emplace(options.ping.hdr);
    if (options.ping.breakdown)
        breakdown.emplace(options.common.port, options.ping.recording, rig.cpus);
    if (!options.ping.csv.empty())
        log.emplace(options.ping.csv, result.one_way, rig.cpus);
    fmt::print(stderr, "{} {}: {}\n", result.one_way ? "timing" : "pinging", result.subject,
               rig.describe());

    Pinger pinger(*rig.engines[0], in);
    bool answering = true;
    std::exception_ptr failure;
    try {
        std::atomic<size_t> step = 0;
        const Progress progress(rig.cpus, [&] {
            const std::string count = format_count(pinger.answered()) + " timed";
            return result.is_sweep
                       ? fmt::format("step {} of {}, {}", step.load(), plans.size(), count)
                       : count;
        });
        do
            answering =
                pinger.measure(plans[step++], result.points.emplace_back(), log ? &*log : nullptr);
        while (step < plans.size() && answering && !stop_requested());
    } catch (const Error&) {
        failure = std::current_exception();
    }

    result.facts = rig.facts();
    if (breakdown)
        result.breakdown = breakdown->report(options.common.json);
    output.publish(result);
    if (hdr)
        hdr->write(as_hdr(result.points[0].times));
    if (log)
        log->finish();
    if (failure)
        std::rethrow_exception(failure);

    const PingCounts& counts = result.points.back().counts;
    return {answering && (counts.received != 0 || stop_requested()), counts};
}

} // namespace wirelat
