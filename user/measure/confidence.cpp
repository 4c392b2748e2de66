// SPDX-License-Identifier: MIT
#include "user/measure/confidence.hpp"

#include <array>
#include <cmath>

namespace wirelat {

double t_critical(double freedom)
{
    // The series is within 0.5% from three degrees on. Below that, round down to be safe.
    if (freedom < 3)
        return freedom < 2 ? 12.706 : 4.303;
    constexpr std::array terms{1.5895, 2.5558, 2.8225, 2.3723, 1.95996};
    double sum = 0;
    for (const double term : terms)
        sum = sum / freedom + term;
    return sum;
}

Estimate Estimate::of(std::span<const double> figures)
{
    const auto count = static_cast<double>(figures.size());
    double mean = 0;
    for (const double figure : figures)
        mean += std::log(figure) / count;
    if (figures.size() < 2)
        return {.value = figures.empty() ? 0 : figures[0]};

    double squares = 0;
    for (const double figure : figures)
        squares += std::pow(std::log(figure) - mean, 2);
    return {std::exp(mean), std::sqrt(squares / (count - 1) / count), count - 1};
}

// By Welch and Satterthwaite.
Estimate Estimate::widened(double other_error, double other_freedom) const
{
    const double total = std::hypot(error, other_error);
    const double parts = std::pow(error, 4) / freedom + std::pow(other_error, 4) / other_freedom;
    return {value, total, parts > 0 ? std::pow(total, 4) / parts : 1};
}

Estimate Estimate::over(const Estimate& divisor) const
{
    return Estimate{value / divisor.value, error, freedom}.widened(divisor.error, divisor.freedom);
}

double Estimate::low() const
{
    return value * std::exp(-t_critical(freedom) * error);
}

double Estimate::high() const
{
    return value * std::exp(t_critical(freedom) * error);
}

} // namespace wirelat
