// SPDX-License-Identifier: MIT
// Screens one kind of setting at a time, each on top of the best so far. The best few then meet the
// defaults in a final with fresh rounds, so that a lucky screening cannot win.
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/latency/series.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/afxdp-pingpong/sweep/settings.hpp"
#include "user/afxdp-pingpong/throughput/trials.hpp"
#include "user/system/process.hpp"
#include "user/system/scramble.hpp"

#include <numeric>

namespace wirelat {
namespace {

using Goal = SweepOptions::Goal;

constexpr uint32_t screening_rounds = 3;
constexpr size_t most_finalists = 4;
constexpr Nanos default_trial_time = 100 * millisecond;

struct Entry {
    CommonOptions common;
    std::string flags;
    std::vector<double> figures;
    std::string failure;

    [[nodiscard]] Estimate estimate() const { return Estimate::of(figures); }
    [[nodiscard]] bool is_measured() const { return failure.empty() && figures.size() > 1; }
};

class Sweep {
public:
    explicit Sweep(const Options& options) : options_(options)
    {
        options_.common.time_limit = options.common.time_limit.value_or(default_trial_time);
    }

    SweepResult run(const Interface& interface)
    {
        // If the defaults fail, the fault is not in a setting, and is the user's to mend.
        measure(options_.common);

        Entry* best = &entry_for(options_.common);
        for (const Dimension& dimension : dimensions_for(options_, interface)) {
            std::vector<Entry*> field{best};
            for (const auto& change : dimension) {
                CommonOptions common = best->common;
                change(common);
                if (!entries_.contains(flags_for(common)))
                    field.push_back(&entry_for(common));
            }
            if (field.size() == 1 || stop_requested())
                continue;
            Entry* first = race(field, screening_rounds,
                                "screening " + field.back()->flags + " and its kind")[0];

            // A setting that gains next to nothing would only ride along in every later one.
            constexpr double least_gain = 0.03;
            if (!best->is_measured() ||
                std::abs(first->estimate().value / best->estimate().value - 1) > least_gain)
                best = first;
        }
        return hold_final(best);
    }

private:
    Entry& entry_for(const CommonOptions& common)
    {
        const std::string flags = flags_for(common);
        return entries_.try_emplace(flags, Entry{common, flags}).first->second;
    }

    [[nodiscard]] bool is_better(const Entry* one, const Entry* other) const
    {
        if (!one->is_measured() || !other->is_measured())
            return one->is_measured();
        const double ratio = one->estimate().value / other->estimate().value;
        return options_.sweep.goal == Goal::pps ? ratio > 1 : ratio < 1;
    }

    double measure_stream(const CommonOptions& common)
    {
        Options options = options_;
        options.common = common;
        SendPlan plan{.time = common.time_limit.value_or(0)};
        if (!options.traffic.sizes.empty())
            plan.sizes = options.traffic.sizes[0];
        const Rig rig(as_sender(options, plan));
        rig.require_fits(plan.sizes.most);
        const Trial trial = Trials(rig).run(plan);
        require_in_force(rig, trial.received);
        return trial.per_second(trial.received);
    }

    double measure(const CommonOptions& common)
    {
        if (options_.sweep.goal == Goal::pps)
            return measure_stream(common);

        const Rig rig(as_client(common, options_.traffic.peer.value_or(Address{})));
        PingPlan plan = plan_points(options_, rig)[0];
        plan.warm_up = {200, 50 * millisecond};
        LatencyPoint point;
        Pinger(*rig.engines[0], *rig.engines[0]).measure(plan, point);
        require_in_force(rig, point.counts.received);
        if (100 * (point.counts.lost() + point.unsent) > point.counts.sent)
            throw Error(EIO, "it lost {} of {} requests",
                        format_count(point.counts.lost() + point.unsent),
                        format_count(point.counts.sent + point.unsent));
        constexpr std::array fractions{0.5, 0.99, 0.999};
        return static_cast<double>(
            point.times.quantile(fractions.at(static_cast<size_t>(options_.sweep.goal))));
    }

    static void require_in_force(const Rig& rig, uint64_t received)
    {
        if (received == 0 && !stop_requested())
            throw Error(ETIMEDOUT,
                        "the peer does not answer; check that `afxdp-pingpong server` runs there");
        if (rig.options.engine.plan.wait == WIRELAT_WAIT_BUSY_POLL &&
            !rig.engines[0]->facts().busy_polling)
            throw Error(EOPNOTSUPP, "the kernel does not busy-poll this interface");
    }

    /// Each round runs the whole field in another order. Returns it, the best first.
    std::vector<Entry*> race(std::vector<Entry*> field, uint32_t rounds, std::string_view name)
    {
        std::vector<std::vector<double>> figures(field.size());
        std::vector<size_t> order(field.size());
        std::iota(order.begin(), order.end(), 0);
        for (uint32_t round = 0; round < rounds && !stop_requested(); round++) {
            fmt::print(stderr, "{}: round {} of {}\n", name, round + 1, rounds);
            std::ranges::sort(
                order, {}, [&](size_t index) { return scramble(index + (uint64_t{round} << 32)); });
            for (const size_t index : order) {
                try {
                    if (!field[index]->failure.empty() || stop_requested())
                        continue;
                    if (const double figure = measure(field[index]->common); !stop_requested())
                        figures[index].push_back(figure);
                } catch (const Error& error) {
                    field[index]->failure = error.what();
                }
            }
        }
        for (size_t index = 0; index < field.size(); index++)
            if (figures[index].size() > 1)
                field[index]->figures = figures[index];
        std::ranges::sort(field, [&](auto* one, auto* other) { return is_better(one, other); });
        return field;
    }

    SweepResult hold_final(Entry* best)
    {
        SweepResult result;
        std::vector<Entry*> screened;
        screened.reserve(entries_.size());
        for (auto& [flags, entry] : entries_)
            screened.push_back(&entry);
        std::ranges::sort(screened, [&](auto* one, auto* other) { return is_better(one, other); });

        std::vector<Entry*> finalists;
        const auto admit = [&](Entry* entry) {
            if (std::erase(screened, entry) != 0)
                finalists.push_back(entry);
        };
        admit(&entry_for(options_.common));
        admit(best);
        while (finalists.size() <= most_finalists && !screened.empty() &&
               screened[0]->is_measured())
            admit(screened[0]);
        finalists = race(finalists, options_.sweep.rounds, "the final");

        const Entry& winner = *finalists[0];
        const bool is_decided = winner.is_measured() && !stop_requested();
        if (is_decided)
            result.command = command_for(options_, winner.common);
        for (const auto& group : {finalists, screened}) {
            for (const Entry* entry : group) {
                const bool is_finalist = is_decided && group == finalists;
                const Estimate ratio = entry->estimate().over(winner.estimate());
                if (entry->is_measured())
                    result.ranking.push_back(
                        {entry->flags, entry->estimate(), is_finalist,
                         is_finalist && entry != &winner && ratio.low() <= 1 && ratio.high() >= 1});
                else if (!entry->failure.empty())
                    result.left_out.emplace_back(entry->flags, entry->failure);
            }
        }
        return result;
    }

    Options options_;
    std::map<std::string, Entry> entries_;
};

} // namespace

void run_sweep(const Options& options)
{
    Output output(options.common);
    const Interface interface = find_interface(options.common.engine.plan.interface);
    const std::string subject = fmt::format(
        "{} from {}", to_text(options.traffic.peer.value_or(Address{}), options.common.port),
        interface.label);
    fmt::print(stderr, "sweeping the settings for {}\n", subject);

    constexpr std::array goals{"p50", "p99", "p99.9", "pps"};
    SweepResult result = Sweep(options).run(nic_beneath(interface));
    result.subject = subject;
    result.goal = goals.at(static_cast<size_t>(options.sweep.goal));
    result.host = read_host_settings(nic_beneath(interface), options.common.cpus);
    output.publish(result);
    if (result.command.empty() && !stop_requested())
        throw Error(EIO, "every setting failed in the final; check the peer and the link");
}

} // namespace wirelat
