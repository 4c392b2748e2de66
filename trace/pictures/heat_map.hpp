// SPDX-License-Identifier: MIT
#pragma once

#include "user/measure/histogram.hpp"
#include "user/page/markup.hpp"

#include <array>
#include <map>

namespace wirelat {

/// Counts trips by when they began and how long they took. Its columns widen as time passes, so
/// its size has a bound.
class HeatMap {
public:
    void add(Nanos began, Nanos total, uint32_t weight);

    [[nodiscard]] Markup chart() const;

private:
    static constexpr Nanos most_columns = 200;
    static constexpr size_t rows_an_octave = 4;
    static constexpr size_t rows = 42 * rows_an_octave;

    using Column = std::array<uint64_t, rows>;

    void widen();

    unsigned width_bits_ = 10; ///< a column is 2^this nanoseconds wide
    std::map<Nanos, Column> columns_;
};

} // namespace wirelat
