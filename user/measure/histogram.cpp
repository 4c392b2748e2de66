// SPDX-License-Identifier: MIT
#include "user/measure/histogram.hpp"

#include <cmath>
#include <numeric>

namespace wirelat {

void Histogram::merge(const Histogram& other)
{
    std::ranges::transform(buckets_, other.buckets_, buckets_.begin(), std::plus());
    count_ += other.count_;
    sum_ += other.sum_;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
}

Nanos Histogram::mean() const
{
    return count_ == 0 ? 0 : std::llround(sum_ / static_cast<double>(count_));
}

Nanos Histogram::quantile(double fraction) const
{
    // Without the nudge, rounding makes 0.07 of 100 samples the eighth.
    constexpr double nudge = 1 - 1e-12;
    const auto rank =
        static_cast<uint64_t>(std::ceil(fraction * nudge * static_cast<double>(count_)));
    if (rank <= 1)
        return min();
    if (rank >= count_)
        return max();

    size_t bucket = 0;
    for (uint64_t seen = buckets_[0]; seen < rank; seen += buckets_[bucket])
        bucket++;
    return middle_of(bucket);
}

double Histogram::deviation() const
{
    const auto centre = static_cast<double>(mean());
    double squares = 0;
    for (size_t bucket = 0; count_ != 0 && bucket < bucket_count; bucket++)
        squares += static_cast<double>(buckets_[bucket]) *
                   std::pow(static_cast<double>(middle_of(bucket)) - centre, 2);
    return count_ == 0 ? 0 : std::sqrt(squares / static_cast<double>(count_));
}

Nanos Histogram::middle_of(size_t bucket) const
{
    const size_t shift = std::max<size_t>(bucket >> precision_bits, 1) - 1;
    const auto low = static_cast<Nanos>((bucket - (shift << precision_bits)) << shift);
    return std::clamp(low + (Nanos{1} << shift) / 2, min_, max_);
}

uint64_t Histogram::count_below(Nanos value) const
{
    const auto end = buckets_.begin() + static_cast<std::ptrdiff_t>(bucket_of(value));
    return std::accumulate(buckets_.begin(), end, uint64_t{0});
}

} // namespace wirelat
