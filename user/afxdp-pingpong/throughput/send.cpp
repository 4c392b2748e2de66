// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/afxdp-pingpong/throughput/trials.hpp"
#include "user/afxdp-pingpong/traffic/rate_search.hpp"
#include "user/system/process.hpp"

namespace wirelat {
namespace {

constexpr Nanos default_time = 10 * second;
constexpr Nanos default_trial_time = second;

sockperf::Sizes sizes_for(const Options& options)
{
    if (!options.traffic.sizes.empty())
        return options.traffic.sizes[0];
    constexpr uint32_t large = sockperf::largest_message;
    return options.common.engine.kind == EngineKind::tcp ? sockperf::Sizes{large, large}
                                                         : default_sizes;
}

void set_limits(SendPlan& plan, const Options& options)
{
    plan.count = options.traffic.count.value_or(UINT64_MAX);
    plan.time = options.common.time_limit.value_or(never);
    if (options.traffic.count || options.common.time_limit || options.stream.forever)
        return;
    if (plan.capture != nullptr)
        plan.count = plan.capture->count();
    else
        plan.time = default_time;
}

void fit_capture(SendPlan& plan, const Capture& capture, const Options& options, const Rig& rig)
{
    if (const uint32_t most = rig.engines[0]->max_payload(rig.is_ipv4()); capture.longest() > most)
        throw Error(EMSGSIZE,
                    "{}: the capture has a packet of {} bytes, and it takes {}; raise its MTU, or "
                    "capture with GRO and TSO off",
                    rig.interface.label, capture.longest(), most);

    double bytes = 0;
    for (size_t index = 0; index < capture.count(); index++)
        bytes += rig.wire.bytes(capture.message(index).size(), rig.is_ipv4());
    plan.load = options.traffic.shape;
    if (!options.traffic.rates.empty())
        plan.load.per_second = rig.wire.per_second(options.traffic.rates[0],
                                                   bytes / static_cast<double>(capture.count()));
    else if (!options.stream.flat_out)
        plan.load.gaps = capture.gaps();
}

StreamResult stream(const Rig& rig, const SendPlan& plan, Nanos interval,
                    std::exception_ptr& failure)
{
    Meter meter(rig, interval, false);
    const Nanos start = now();
    try {
        rig.cpus.run(
            [&](uint32_t thread) { Sender(rig, thread).run(plan, start, meter.gauge(thread)); });
    } catch (const Error&) {
        failure = std::current_exception(); // The results so far come first.
    }
    StreamResult result = meter.finish();
    result.rate = plan.load.per_second;
    if (plan.capture == nullptr)
        result.sizes = plan.sizes;
    return result;
}

SearchResult find_max(const Rig& rig, SendPlan plan, const Load& shape)
{
    SearchResult result{.sizes = plan.sizes,
                        .line_bits = rig.wire.line_bits(),
                        .wire_bytes =
                            rig.wire.mean_bytes(plan.sizes.least, plan.sizes.most, rig.is_ipv4())};
    Trials trials(rig);
    const auto passes = [&] {
        // A sender that was held up has shown nothing about the path, so it tries again.
        constexpr int attempts = 3;
        for (int attempt = 0; attempt < attempts; attempt++) {
            const Trial& trial = result.trials.emplace_back(trials.run(plan));
            fmt::print(stderr, "{}: {} lost\n", format_rate(trial.per_second(trial.sent), "pps"),
                       format_count(trial.sent - trial.received));
            result.sender_limited = result.sender_limited && trial.received == trial.sent;
            if (trial.received != trial.sent || stop_requested())
                return false;
            const double chance =
                plan.load.poisson ? 4 * std::sqrt(static_cast<double>(plan.load.burst * trial.sent))
                                  : 0;
            if (trial.per_second(trial.sent + std::llround(chance)) >= 0.99 * trial.rate)
                return true;
        }
        result.sender_limited = true;
        return false;
    };

    const bool is_lossless = passes();
    const Trial flat_out = result.trials[0];
    result.sender_limited = is_lossless;
    RateSearch search(flat_out.per_second(flat_out.sent), flat_out.per_second(flat_out.received));
    search.learn(flat_out.per_second(flat_out.sent), is_lossless);
    for (auto rate = search.next(); rate && *rate > 0 && !stop_requested(); rate = search.next()) {
        plan.load = shape;
        plan.load.per_second = *rate;
        search.learn(*rate, passes());
    }
    result.best = search.best();
    result.interrupted = stop_requested();
    result.facts = rig.facts();
    return result;
}

} // namespace

void run_send(const Options& options)
{
    Output output(options.common);
    std::optional<Capture> capture;
    SendPlan plan{.sizes = sizes_for(options)};
    if (!options.stream.pcap.empty()) {
        plan.capture = &capture.emplace(options.stream.pcap, options.stream.verbatim);
        for (const std::string& note : capture->notes)
            fmt::print(stderr, "{}\n", note);
    }

    const Rig rig(as_sender(options, plan));
    if (capture) {
        fit_capture(plan, *capture, options, rig);
    } else {
        rig.require_fits(plan.sizes.most);
        if (!options.traffic.rates.empty())
            plan.load = rig.load(options.traffic.shape, options.traffic.rates[0], plan.sizes);
    }
    const std::string subject = fmt::format(
        "{} from {}",
        options.traffic.peer ? "to " + to_text(*options.traffic.peer, options.common.port)
                             : "captured frames",
        rig.interface.label);
    fmt::print(stderr, "sending {}: {}\n", subject, rig.describe());

    if (options.stream.find_max) {
        plan.time = options.common.time_limit.value_or(default_trial_time);
        SearchResult result = find_max(rig, plan, options.traffic.shape);
        result.subject = subject;
        output.publish(result);
        return;
    }

    set_limits(plan, options);
    if (const auto gaps = plan.load.gaps;
        !gaps.empty() && gaps.back() == 0 && plan.count > gaps.size())
        throw Error(EINVAL,
                    "the capture spans no time, so repeating it would be a flood; give a --rate");
    std::exception_ptr failure;
    StreamResult result = stream(rig, plan, options.stream.interval, failure);
    result.subject = subject;
    output.publish(result);
    if (failure)
        std::rethrow_exception(failure);
    require_link(find_interface(rig.interface.index));
}

} // namespace wirelat
