// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace wirelat {

/// Durations in fixed memory: exact below 2,048 ns, and within 0.05% up to 73 minutes.
class Histogram {
    static constexpr unsigned precision_bits = 10;
    static constexpr unsigned range_bits = 42;

public:
    static constexpr size_t bucket_count = size_t{range_bits - precision_bits + 1}
                                           << precision_bits;

    static constexpr size_t bucket_of(Nanos value)
    {
        const auto bounded =
            static_cast<uint64_t>(std::clamp<Nanos>(value, 0, (Nanos{1} << range_bits) - 1));
        const unsigned shift = std::bit_width(bounded >> (precision_bits + 1));
        return (size_t{shift} << precision_bits) + (bounded >> shift);
    }

    /// A sample that stands for several has their number as its weight.
    void add(Nanos value, uint64_t weight = 1)
    {
        buckets_[bucket_of(value)] += weight;
        count_ += weight;
        sum_ += static_cast<double>(value) * static_cast<double>(weight);
        min_ = std::min(min_, value);
        max_ = std::max(max_, value);
    }

    void merge(const Histogram& other);

    [[nodiscard]] uint64_t count() const { return count_; }
    [[nodiscard]] Nanos min() const { return count_ == 0 ? 0 : min_; }
    [[nodiscard]] Nanos max() const { return max_; }
    [[nodiscard]] Nanos mean() const;
    [[nodiscard]] double deviation() const;

    /// The smallest sample that at least `fraction` of the samples do not exceed.
    [[nodiscard]] Nanos quantile(double fraction) const;

    /// The samples in the buckets before the one that holds `value`.
    [[nodiscard]] uint64_t count_below(Nanos value) const;
    [[nodiscard]] uint64_t count_through(Nanos value) const
    {
        return count_below(value) + buckets_[bucket_of(value)];
    }

private:
    [[nodiscard]] Nanos middle_of(size_t bucket) const;

    std::vector<uint64_t> buckets_ = std::vector<uint64_t>(bucket_count);
    uint64_t count_ = 0;
    double sum_ = 0;
    Nanos min_ = never;
    Nanos max_ = 0;
};

} // namespace wirelat
