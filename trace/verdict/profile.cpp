// SPDX-License-Identifier: MIT
#include "trace/verdict/profile.hpp"

#include "user/system/scramble.hpp"

#include <cmath>

namespace wirelat {
namespace {

using StageSums = std::array<double, stages.size()>;

void add_to(StageSums& sums, const auto& times, double weight)
{
    for (size_t stage = 0; stage < stages.size(); stage++)
        sums[stage] += static_cast<double>(times[stage]) * weight;
}

RoundTrip divided(const StageSums& sums, double weight)
{
    RoundTrip mean;
    std::ranges::transform(sums, mean.in_stage.begin(),
                           [&](double sum) { return std::llround(sum / std::max(weight, 1.0)); });
    return mean;
}

} // namespace

void Profile::add(const Trip& trip)
{
    count++;
    total.add(trip.total, trip.weight);

    const size_t bucket = Histogram::bucket_of(trip.total);
    Band& band = bands_[bucket / buckets_a_band];
    if (band.count == 0)
        band.sums.resize(buckets_a_band >> coarseness_);
    Sums& sums = band.sums[bucket % buckets_a_band >> coarseness_];
    sums.weight += trip.weight;
    add_to(sums.in_stage, trip.times.in_stage, trip.weight);

    // Reservoir sampling. The place is a random fraction of the count, as dividing is slow.
    constexpr unsigned fraction_bits = 32;
    if (++band.count <= witnesses_a_band)
        band.kept.push_back(trip);
    else if (const uint64_t place =
                 (scramble(count) >> fraction_bits) * band.count >> fraction_bits;
             place < witnesses_a_band)
        band.kept[place] = trip;

    if (slowest_.size() == slowest_kept) {
        if (trip.total <= slowest_.front().total)
            return;
        std::ranges::pop_heap(slowest_, std::greater{}, &Trip::total);
        slowest_.pop_back();
    }
    slowest_.push_back(trip);
    std::ranges::push_heap(slowest_, std::greater{}, &Trip::total);
}

std::vector<const Trip*> Profile::slowest() const
{
    std::vector<const Trip*> trips;
    trips.reserve(slowest_.size());
    for (const Trip& trip : slowest_)
        trips.push_back(&trip);
    std::ranges::sort(trips, std::greater{}, &Trip::total);
    return trips;
}

RoundTrip Profile::mean_between(double from, double to) const
{
    Sums all;
    const size_t sums_a_band = buckets_a_band >> coarseness_;
    const auto index_of = [&](double fraction) {
        return Histogram::bucket_of(total.quantile(fraction)) >> coarseness_;
    };
    for (size_t index = index_of(from), last = index_of(to); index <= last; index++) {
        if (const Band& band = bands_[index / sums_a_band]; band.count != 0) {
            all.weight += band.sums[index % sums_a_band].weight;
            add_to(all.in_stage, band.sums[index % sums_a_band].in_stage, 1);
        }
    }
    return divided(all.in_stage, all.weight);
}

RoundTrip Profile::usual() const
{
    const RoundTrip mean = around(explained_percentiles[0]);
    const Nanos median = total.quantile(0.5);
    return std::abs(mean.total() - median) <= median / 20 ? mean : mean_between(0.5, 0.5);
}

std::vector<Witness> Profile::witnesses() const
{
    std::vector<Witness> witnesses;
    for (const Band& band : bands_) {
        if (band.count == 0)
            continue;
        const double one_in =
            static_cast<double>(band.count) / static_cast<double>(band.kept.size());
        for (const Trip& trip : band.kept)
            witnesses.push_back({&trip, one_in * trip.weight});
    }
    return witnesses;
}

RoundTrip operator-(const RoundTrip& slow, const RoundTrip& usual)
{
    RoundTrip extra;
    std::ranges::transform(slow.in_stage, usual.in_stage, extra.in_stage.begin(), std::minus{});
    return extra;
}

size_t largest_stage(const RoundTrip& times)
{
    return std::ranges::max_element(times.in_stage) - times.in_stage.begin();
}

} // namespace wirelat
