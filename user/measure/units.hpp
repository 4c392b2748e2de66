// SPDX-License-Identifier: MIT
// Numbers as people type and read them.
#pragma once

#include "user/system/clock.hpp"

#include <string>
#include <string_view>

namespace wirelat {

/// Reads "50us", "1.5 ms", "2min". A bare number counts in `bare_unit`, or is refused if that is 0.
Nanos parse_duration(std::string_view text, Nanos bare_unit = 0);

/// Reads "100000", "100,000", "100k" or "1e5", and refuses a value outside [least, most].
uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most);

/// Reads "500MB", "1.5 GiB" or "4000000", and refuses less than `least`.
uint64_t parse_bytes(std::string_view text, uint64_t least);

/// Reads "5%" or "5" as 0.05.
double parse_percent(std::string_view text);

struct Rate {
    enum class Of : uint8_t { messages, bits, line };

    double value; ///< a second, or as a fraction of the line rate
    Of unit;
};

/// Reads "50k", "1.5Mpps", "200/s", "10Gbit", "100 MB/s" or "80%".
Rate parse_rate(std::string_view text);

/// Three significant digits and a prefix: "1.49 M", followed by `unit`.
std::string format_rate(double per_second, std::string_view unit);

/// Three significant digits and a unit: "812 ns", "2.31 µs".
std::string format_duration(Nanos duration);

/// So many significant digits, but whole percents at least: "49%", "0.00125%".
std::string format_percent(double share, int digits = 3);

/// With commas between thousands.
std::string format_count(uint64_t count);

} // namespace wirelat
