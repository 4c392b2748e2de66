// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <optional>

namespace wirelat {

/// Homes in on the highest rate that passes.
class RateSearch {
public:
    /// Takes a rate that has failed, and a guess.
    RateSearch(double failed, double guess)
        : failed_(failed), guess_(std::clamp(guess, failed / 1024, 0.98 * failed))
    {
    }

    /// Nothing once it is known to 1%, or not even a thousandth of the guess has passed.
    [[nodiscard]] std::optional<double> next() const
    {
        if (passed_ >= 0.99 * failed_ || failed_ < guess_ / 1000)
            return std::nullopt;
        if (passed_ == 0)
            return failed_ > guess_ ? guess_ : failed_ / 2;
        return std::min(2 * passed_, (passed_ + failed_) / 2);
    }

    void learn(double rate, bool passed) { (passed ? passed_ : failed_) = rate; }
    [[nodiscard]] double best() const { return passed_; }

private:
    double passed_ = 0;
    double failed_;
    double guess_;
};

} // namespace wirelat
