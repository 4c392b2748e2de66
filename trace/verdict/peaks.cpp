// SPDX-License-Identifier: MIT
#include "trace/verdict/peaks.hpp"

#include "user/measure/units.hpp"

#include <fmt/format.h>

#include <cmath>

namespace wirelat {
namespace {

constexpr double least_share = 0.05;
constexpr double least_trips = 20;
constexpr double least_told = 0.9;

/// The time at the bottom of the clearest valley.
std::optional<Nanos> find_valley(const Profile& profile)
{
    constexpr double bins_an_octave = 8;
    const Histogram& total = profile.total;
    const auto all = static_cast<double>(total.count());
    const auto trips = static_cast<double>(profile.count);

    std::vector<Nanos> edges;
    std::vector<double> below; // as shares
    const auto lowest = static_cast<double>(std::max<Nanos>(total.quantile(0.001), 16));
    const Nanos highest = total.quantile(0.999);
    for (int bin = -2; edges.size() < 3 || edges[edges.size() - 3] <= highest; bin++) {
        edges.push_back(std::llround(lowest * std::exp2(bin / bins_an_octave)));
        below.push_back(static_cast<double>(total.count_below(edges.back())) / all);
    }

    // The trips in the two bins around each edge.
    std::vector<double> height(edges.size());
    for (size_t edge = 1; edge + 1 < edges.size(); edge++)
        height[edge] = (below[edge + 1] - below[edge - 1]) * trips;

    std::optional<Nanos> valley;
    double deepest = 0;
    for (size_t edge = 1; edge + 1 < edges.size(); edge++) {
        const auto here = height.begin() + static_cast<std::ptrdiff_t>(edge);
        const double rim = std::min(*std::max_element(height.begin(), here),
                                    *std::max_element(here + 1, height.end()));
        const double share = std::min(below[edge], 1 - below[edge]);
        const double depth = rim - *here;
        // Counts scatter by their square root, and chance must not dig a valley.
        if (share >= least_share && share * trips >= least_trips && *here <= rim / 4 &&
            depth >= 4 * std::sqrt(rim + *here) && depth > deepest) {
            valley = edges[edge];
            deepest = depth;
        }
    }
    return valley;
}

using Value = int64_t;

/// The part of each peak's trips that have some value of a trait.
struct Shares {
    double faster = 0;
    double slower = 0;
    size_t witnesses = 0;
};

using Tally = std::map<Value, Shares>;

class Comparison {
public:
    Comparison(const Profile& profile, Nanos valley)
    {
        for (const Witness& witness : profile.witnesses())
            (witness.trip->total < valley ? faster : slower).push_back(witness);
    }

    /// The values that the slower trips have, if they tell the peaks apart.
    template <typename Trait>
    [[nodiscard]] std::vector<Value> values_of_slower(Trait trait) const
    {
        // Or a trait that differs from trip to trip would explain anything.
        constexpr size_t least_witnesses = 5;
        std::vector<Value> values;
        Shares told;
        for (const auto& [value, shares] : tally(trait)) {
            if (shares.witnesses < least_witnesses)
                continue;
            if (shares.slower > shares.faster) {
                values.push_back(value);
                told.slower += shares.slower;
            } else {
                told.faster += shares.faster;
            }
        }
        return std::min(told.faster, told.slower) >= least_told ? values : std::vector<Value>{};
    }

    struct Cut {
        Value first; ///< the least value above the cut
        bool slower_above;
    };

    /// Where to cut a quantity, if that tells the peaks apart.
    template <typename Trait>
    [[nodiscard]] std::optional<Cut> cut(Trait trait) const
    {
        std::optional<Cut> best;
        double most_told = least_told;
        Shares below;
        for (const auto& [value, shares] : tally(trait)) {
            const double if_above = std::min(below.faster, 1 - below.slower);
            const double if_below = std::min(below.slower, 1 - below.faster);
            if (std::max(if_above, if_below) > most_told) {
                most_told = std::max(if_above, if_below);
                best = {value, if_above > if_below};
            }
            below.faster += shares.faster;
            below.slower += shares.slower;
        }
        return best;
    }

    std::vector<Witness> faster;
    std::vector<Witness> slower;

private:
    template <typename Trait>
    [[nodiscard]] Tally tally(Trait trait) const
    {
        Tally tally;
        for (const auto& [peak, share] :
             {std::pair(&faster, &Shares::faster), std::pair(&slower, &Shares::slower)}) {
            double all = 0;
            for (const Witness& witness : *peak)
                all += witness.weight;
            for (const auto& [trip, weight] : *peak) {
                Shares& shares = tally[static_cast<Value>(std::invoke(trait, *trip))];
                shares.*share += weight / all;
                shares.witnesses++;
            }
        }
        return tally;
    }
};

void try_sizes(const Comparison& peaks, std::vector<Separator>& found)
{
    for (const auto& [size, words] : {std::pair(&Trip::request_bytes, "from the client"),
                                      std::pair(&Trip::reply_bytes, "from the server")})
        if (const auto cut = peaks.cut(size))
            found.push_back(
                {"size", fmt::format(fmt::runtime(cut->slower_above ? "carry {} bytes or more {}"
                                                                    : "carry under {} bytes {}"),
                                     format_count(cut->first), words)});
}

void try_receiver(const Comparison& peaks, size_t step, std::vector<Separator>& found)
{
    const char* host = role_names[static_cast<size_t>(steps[step].role)];
    const auto passage = [step](const Trip& trip) {
        return trip.passages[step].value_or(Passage{});
    };

    const auto polled = peaks.values_of_slower(
        [&](const Trip& trip) { return passage(trip).quality == WL_ABSENT; });
    if (!polled.empty())
        found.push_back({"interrupt", fmt::format("reach the {} by {}", host,
                                                  polled[0] != 0 ? "a poll and not an interrupt"
                                                                 : "an interrupt and not a poll")});

    for (const auto& [place, key, words] :
         {std::tuple(&Passage::queue, "queue", "come in on the {}'s queue {}"),
          std::tuple(&Passage::nic_cpu, "cpu", "come in on the {}'s CPU {}"),
          std::tuple(&Passage::reader_cpu, "reader_cpu", "are read on the {}'s CPU {}")}) {
        const auto places = peaks.values_of_slower(
            [&, field = place](const Trip& trip) { return passage(trip).*field; });
        if (!places.empty() && places[0] >= 0)
            found.push_back(
                {key, fmt::format(fmt::runtime(words), host, fmt::join(places, " or "))});
    }

    const auto woken = peaks.values_of_slower([&](const Trip& trip) {
        return trip.times.in_stage[steps[step].first_stage + receive_stage::wake_up] != 0;
    });
    if (!woken.empty() && woken[0] != 0)
        found.push_back({"wake_up", fmt::format("find the {}'s reader off its CPU", host)});
}

std::vector<Separator> find_separators(const Comparison& peaks,
                                       const std::function<std::string(size_t)>& name_flow)
{
    std::vector<Separator> found;
    try_sizes(peaks, found);
    for (size_t step = 0; step < steps.size(); step++)
        if (!steps[step].sends)
            try_receiver(peaks, step, found);

    if (const auto flows = peaks.values_of_slower(&Trip::conversation); !flows.empty())
        found.push_back(
            {"flow",
             fmt::format("belong to {}{}", name_flow(flows[0]),
                         flows.size() == 1 ? "" : fmt::format(" and {} more", flows.size() - 1))});

    if (const auto cut = peaks.cut(&Trip::began)) {
        Nanos start = cut->first;
        for (const auto* peak : {&peaks.faster, &peaks.slower})
            for (const Witness& witness : *peak)
                start = std::min(start, witness.trip->began);
        found.push_back({"time", fmt::format("come {} about the first {}",
                                             cut->slower_above ? "after" : "within",
                                             format_duration(cut->first - start))});
    }
    return found;
}

} // namespace

std::optional<TwoPeaks> find_two_peaks(const Profile& profile,
                                       const std::function<std::string(size_t)>& name_flow)
{
    const std::optional<Nanos> valley = profile.count == 0 ? std::nullopt : find_valley(profile);
    if (!valley)
        return std::nullopt;

    const Histogram& total = profile.total;
    const double share =
        static_cast<double>(total.count_below(*valley)) / static_cast<double>(total.count());
    const double slower_middle = (1 + share) / 2;
    // The middle half of each, so that the far tail does not speak for the slower peak.
    const auto typical = [&](double middle, double width) {
        return profile.mean_between(middle - width / 4, middle + width / 4);
    };
    return TwoPeaks{.faster = {total.quantile(share / 2), share},
                    .slower = {total.quantile(slower_middle), 1 - share},
                    .extra = typical(slower_middle, 1 - share) - typical(share / 2, share),
                    .separators = find_separators(Comparison(profile, *valley), name_flow)};
}

} // namespace wirelat
