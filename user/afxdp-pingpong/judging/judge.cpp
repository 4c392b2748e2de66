// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/judging/judge.hpp"

#include <algorithm>
#include <cmath>

namespace wirelat {
namespace {

/// One run cannot show how much runs differ: they get other pages, ports and neighbours.
double assumed_scatter(Figure::Kind kind)
{
    return kind == Figure::Kind::tail ? 0.25 : 0.08;
}

Estimate estimate(std::span<const Figure> runs)
{
    constexpr size_t enough_runs = 3;
    constexpr double taken_as_known = 100;
    std::vector<double> values;
    for (const Figure& run : runs)
        values.push_back(std::max(run.value, 1.0));
    Estimate whole = Estimate::of(values);
    if (runs.size() >= enough_runs)
        return whole;

    const auto count = static_cast<double>(runs.size());
    whole = Estimate{whole.value}.widened(
        std::max(whole.error, assumed_scatter(runs[0].kind) / std::sqrt(count)), taken_as_known);
    for (const Figure& run : runs) {
        // The first and last stretches of a stream are partly empty.
        std::vector<double> parts = run.parts;
        if (run.kind == Figure::Kind::rate && parts.size() >= 2)
            parts = {parts.begin() + 1, parts.end() - 1};
        std::erase_if(parts, [](double part) { return part <= 0; });
        const Estimate within = Estimate::of(parts);
        whole = whole.widened(within.error / count, within.freedom);
    }
    return whole;
}

Judgement judge_loss(std::span<const Figure> before, std::span<const Figure> after,
                     double threshold)
{
    const auto sum = [](std::span<const Figure> runs, double Figure::* field) {
        double total = 0;
        for (const Figure& run : runs)
            total += std::max(run.*field, 0.0);
        return total;
    };
    const double earlier = std::max(sum(before, &Figure::out_of), 1.0);
    const double later = std::max(sum(after, &Figure::out_of), 1.0);
    Judgement judgement{sum(before, &Figure::value) / earlier, sum(after, &Figure::value) / later};

    // Losses come in clumps, so the bar is higher than for independent ones.
    constexpr double deviations = 4;
    const double pooled =
        (judgement.before * earlier + judgement.after * later) / (earlier + later);
    const double by_chance = deviations * std::sqrt(pooled * (1 / earlier + 1 / later));
    const double difference = judgement.after - judgement.before;
    if (std::abs(difference) > std::max(by_chance, threshold * judgement.before))
        judgement.change = difference > 0 ? Outcome::worse : Outcome::better;
    return judgement;
}

} // namespace

Judgement judge(std::span<const Figure> before, std::span<const Figure> after, double threshold)
{
    const Figure::Kind kind = before[0].kind;
    if (kind == Figure::Kind::loss)
        return judge_loss(before, after, threshold);

    const Estimate earlier = estimate(before);
    const Estimate later = estimate(after);
    const Estimate ratio = later.over(earlier);
    Judgement judgement{earlier.value, later.value, ratio, Outcome::none};
    if ((ratio.low() > 1 || ratio.high() < 1) && std::abs(ratio.value - 1) >= threshold)
        judgement.change =
            (ratio.value > 1) == (kind == Figure::Kind::rate) ? Outcome::better : Outcome::worse;
    return judgement;
}

} // namespace wirelat
