// SPDX-License-Identifier: MIT
#include "user/measure/units.hpp"

#include "user/system/error.hpp"
#include "user/system/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

namespace wirelat {
namespace {

struct Unit {
    std::string_view name;
    int64_t size;
};

constexpr Nanos minute = 60 * second;
constexpr Nanos hour = 60 * minute;
constexpr Nanos longest_duration = hour * 24 * 365;

// The micro sign and the Greek mu look alike, and keyboards give either.
constexpr auto duration_units = std::to_array<Unit>({
    {"ns", 1},
    {"nsec", 1},
    {"us", microsecond},
    {"usec", microsecond},
    {"\u00b5s", microsecond},
    {"\u03bcs", microsecond},
    {"ms", millisecond},
    {"msec", millisecond},
    {"s", second},
    {"sec", second},
    {"second", second},
    {"seconds", second},
    {"min", minute},
    {"minute", minute},
    {"minutes", minute},
    {"h", hour},
    {"hour", hour},
    {"hours", hour},
});

constexpr auto count_units = std::to_array<Unit>({{"", 1}, {"k", 1'000}, {"m", 1'000'000}});

constexpr auto byte_units = std::to_array<Unit>({
    {"", 1},
    {"b", 1},
    {"k", 1'000},
    {"kb", 1'000},
    {"kib", 1 << 10},
    {"m", 1'000'000},
    {"mb", 1'000'000},
    {"mib", 1 << 20},
    {"g", 1'000'000'000},
    {"gb", 1'000'000'000},
    {"gib", 1 << 30},
});

constexpr auto rate_prefixes =
    std::to_array<Unit>({{"", 1}, {"k", 1'000}, {"m", 1'000'000}, {"g", 1'000'000'000}});

struct Quantity {
    double number;
    std::string unit; ///< in lower case
};

/// Pasted from a typeset page, a number has no-break or thin spaces between its groups and its
/// unit.
std::string with_plain_spaces(std::string_view pasted)
{
    std::string text(pasted);
    for (const std::string_view space : {"\u00a0", "\u2009", "\u202f"})
        for (size_t at = 0; (at = text.find(space, at)) != std::string::npos;)
            text.replace(at, space.size(), " ");
    return std::string(trim(text));
}

std::optional<Quantity> split_quantity(std::string_view typed)
{
    const std::string plain = with_plain_spaces(typed);
    const std::string_view text = plain;
    Quantity quantity{};
    const auto [rest, failure] = std::from_chars(text.begin(), text.end(), quantity.number);
    if (failure != std::errc{} || !std::isfinite(quantity.number) || quantity.number < 0)
        return std::nullopt;
    quantity.unit = lower_case(trim({rest, text.end()}));
    return quantity;
}

std::optional<double> scale(const std::optional<Quantity>& quantity, std::span<const Unit> units)
{
    if (!quantity)
        return std::nullopt;
    const auto unit = std::ranges::find(units, quantity->unit, &Unit::name);
    if (unit == units.end())
        return std::nullopt;
    return quantity->number * static_cast<double>(unit->size);
}

/// Drops each separator that stands before exactly three digits. In "0,500" it is a decimal comma.
std::string without_grouping(std::string_view typed)
{
    std::string text = with_plain_spaces(typed);
    if (text.starts_with("0,"))
        return text;
    std::string digits;
    for (size_t at = 0; at < text.size(); at++) {
        const size_t group_end =
            std::min(text.find_first_not_of("0123456789", at + 1), text.size());
        if (std::string_view(",_' ").find(text[at]) == std::string_view::npos || at == 0 ||
            group_end - at != 4)
            digits += text[at];
    }
    return digits;
}

// The thresholds are where rounding would add a fourth digit.
std::string three_digits(double value)
{
    const int decimals = static_cast<int>(value < 9.995) + static_cast<int>(value < 99.95);
    return fmt::format("{:.{}f}", value, decimals);
}

} // namespace

Nanos parse_duration(std::string_view text, Nanos bare_unit)
{
    const auto quantity = split_quantity(text);
    auto duration = scale(quantity, duration_units);
    if (quantity && quantity->unit.empty()) {
        if (bare_unit == 0 && quantity->number != 0)
            throw Error(EINVAL, "'{0}' needs a unit, as in {0}us or {0}ms", trim(text));
        duration = quantity->number * static_cast<double>(bare_unit);
    }
    if (!duration)
        throw Error(EINVAL,
                    "'{}' is not a time; write a number, as in 1.5, and ns, us, ms, s, min or h",
                    printable(text));
    if (*duration > static_cast<double>(longest_duration))
        throw Error(ERANGE, "'{}' is longer than the limit of a year", trim(text));
    return std::llround(*duration);
}

uint64_t parse_count(std::string_view text, uint64_t least, uint64_t most)
{
    const auto quantity = split_quantity(without_grouping(text));
    const auto count = scale(quantity, count_units);

    // "100.000" is a hundred to some and a hundred thousand to others.
    const bool ambiguous = text.find('.') != std::string_view::npos && quantity &&
                           quantity->unit.empty() &&
                           text.find_first_of("eE") == std::string_view::npos;
    constexpr double rounding = 1e-6;
    if (!count || ambiguous || std::abs(*count - std::round(*count)) > rounding)
        throw Error(EINVAL, "'{}' is not a whole number; write it as in 1500, 1,500 or 1.5k",
                    printable(text));

    // Past this, a double holds only some of the whole numbers.
    most = std::min(most, (uint64_t{1} << 53) - 1);
    const double whole = std::round(*count);
    if (whole < static_cast<double>(least) || whole > static_cast<double>(most))
        throw Error(ERANGE, "{} is out of range; give {} to {}", trim(text), format_count(least),
                    format_count(most));
    return static_cast<uint64_t>(whole);
}

uint64_t parse_bytes(std::string_view text, uint64_t least)
{
    constexpr double petabyte = 1e15;
    const auto bytes = scale(split_quantity(without_grouping(text)), byte_units);
    if (!bytes)
        throw Error(EINVAL, "'{}' is not a size; write it as in 500MB or 1.5GiB", printable(text));
    if (*bytes < static_cast<double>(least) || *bytes > petabyte)
        throw Error(ERANGE, "{} is out of range; give {} bytes to a petabyte", trim(text),
                    format_count(least));
    return std::llround(*bytes);
}

double parse_percent(std::string_view text)
{
    const auto quantity = split_quantity(text);
    if (!quantity || (quantity->unit != "%" && !quantity->unit.empty()))
        throw Error(EINVAL, "'{}' is not a percentage; write it as in 5%", printable(text));
    if (quantity->unit.empty() && quantity->number > 0 && quantity->number < 1)
        throw Error(EINVAL, "'{0}' could be a fraction; write {0}% or {1:g}%", trim(text),
                    100 * quantity->number);
    return quantity->number / 100;
}

Rate parse_rate(std::string_view text)
{
    const std::string plain = without_grouping(text);
    auto quantity = split_quantity(plain);
    if (!quantity || !std::isnormal(quantity->number))
        throw Error(EINVAL, "'{}' is not a rate above zero; write it as in 50k, 10Gbit or 80%",
                    printable(text));
    std::string& unit = quantity->unit;
    if (unit == "%")
        return {quantity->number / 100, Rate::Of::line};

    if (const size_t point = plain.find('.'); unit.empty() && point != std::string::npos &&
                                              plain.size() - point == 4 && plain[0] != '0' &&
                                              plain.find_first_of("eE") == std::string::npos)
        throw Error(EINVAL, "the point in '{}' could group digits; write {:g} or {:g}", plain,
                    quantity->number, 1000 * quantity->number);

    const auto strip = [&](std::initializer_list<std::string_view> endings) {
        const auto* ending = std::ranges::find_if(
            endings, [&](std::string_view candidate) { return unit.ends_with(candidate); });
        if (ending != endings.end())
            unit = trim(std::string_view(unit).substr(0, unit.size() - ending->size()));
        return ending != endings.end();
    };
    const bool in_messages = strip({"pps", "hz"});
    const bool is_timed = strip({"/sec", "/s", "ps"});
    const bool in_bytes = strip({"bytes", "byte"});
    const bool spelled_bits = strip({"bits", "bit"});
    const bool bare_b = strip({"b"});

    const auto value = scale(quantity, rate_prefixes);
    if (!value || int{in_messages} + int{in_bytes} + int{spelled_bits} + int{bare_b} > 1)
        throw Error(EINVAL, "'{}' is not a rate; write it as in 50k, 1.5Mpps, 10Gbit or 80%",
                    printable(text));

    // A capital B is bytes in MB/s, but is as likely bits in GBPS or 10GB.
    const bool capital_b = bare_b && plain.find('B') != std::string::npos;
    if (capital_b && !(is_timed && plain.ends_with('s')))
        throw Error(EINVAL, "'{}' could be bits or bytes; write it as in 10Gbit or 100MB/s",
                    printable(text));
    if (!std::isfinite(*value * 8))
        throw Error(ERANGE, "{} is beyond any link; give a lower rate", printable(trim(text)));
    if (in_bytes || spelled_bits || bare_b)
        return {*value * (in_bytes || capital_b ? 8 : 1), Rate::Of::bits};
    if (unit == "g" && !in_messages)
        throw Error(EINVAL, "'{0}' counts messages; for bits, write {0}bit", printable(trim(text)));
    return {*value, Rate::Of::messages};
}

std::string format_rate(double per_second, std::string_view unit)
{
    std::string_view prefix;
    for (const std::string_view larger : {"k", "M", "G", "T"}) {
        if (per_second < 999.5)
            break;
        per_second /= 1000;
        prefix = larger;
    }
    return fmt::format("{} {}{}", three_digits(per_second), prefix, unit);
}

std::string format_duration(Nanos duration)
{
    if (duration < microsecond)
        return fmt::format("{} ns", duration);

    auto value = static_cast<double>(duration) / 1000;
    std::string_view unit = "\u00b5s";
    for (const std::string_view larger : {"ms", "s"}) {
        if (value < 999.5)
            break;
        value /= 1000;
        unit = larger;
    }
    return fmt::format("{} {}", three_digits(value), unit);
}

std::string format_percent(double share, int digits)
{
    const double percent = 100 * share;
    const int magnitude =
        std::isnormal(percent) ? static_cast<int>(std::floor(std::log10(std::abs(percent)))) : 0;
    std::string text = fmt::format("{:#.{}f}", percent, std::max(digits - 1 - magnitude, 0));
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.'))
        text.pop_back();
    return text + '%';
}

std::string format_count(uint64_t count)
{
    std::string digits = std::to_string(count);
    for (size_t at = digits.size(); at > 3; at -= 3)
        digits.insert(at - 3, 1, ',');
    return digits;
}

} // namespace wirelat
