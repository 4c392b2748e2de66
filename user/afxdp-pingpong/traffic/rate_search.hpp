// SPDX-License-Identifier: MIT
#pragma once

#include <optional>

namespace wirelat {

/// Homes in on the highest rate that passes, between none and one that has failed.
class RateSearch {
public:
    explicit RateSearch(double failed) : failed_(failed), floor_(failed / 4096) {}

    /// Nothing once it is known to 1%, or no rate has passed.
    [[nodiscard]] std::optional<double> next() const
    {
        if (passed_ >= 0.99 * failed_ || failed_ <= floor_)
            return std::nullopt;
        return (passed_ + failed_) / 2;
    }

    void learn(double rate, bool passed) { (passed ? passed_ : failed_) = rate; }
    [[nodiscard]] double best() const { return passed_; }

private:
    double passed_ = 0;
    double failed_;
    double floor_;
};

} // namespace wirelat
