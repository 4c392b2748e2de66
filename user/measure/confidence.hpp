// SPDX-License-Identifier: MIT
// How far to trust a figure that was measured several times.
#pragma once

#include <span>

namespace wirelat {

/// Times and rates scatter by factors, so this works on their logarithms.
struct Estimate {
    double value = 0;
    double error = 0;   ///< the standard error of its logarithm
    double freedom = 1; ///< the degrees of freedom of that

    /// The geometric mean of figures above zero. Of one figure, the error is 0.
    static Estimate of(std::span<const double> figures);

    /// With another, independent error.
    [[nodiscard]] Estimate widened(double other_error, double other_freedom) const;
    [[nodiscard]] Estimate over(const Estimate& divisor) const;

    // The ends of the 95% confidence interval.
    [[nodiscard]] double low() const;
    [[nodiscard]] double high() const;
};

/// What Student's t stays below 97.5% of the time.
double t_critical(double freedom);

} // namespace wirelat
