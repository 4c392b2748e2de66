// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/run/lists.hpp"

#include "user/system/error.hpp"
#include "user/system/text.hpp"

#include <algorithm>

namespace wirelat {
namespace {

constexpr size_t most_points = 256;
constexpr auto npos = std::string_view::npos;

bool has_space_between_digits(std::string_view item)
{
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    for (size_t at = 1; at + 1 < item.size(); at++)
        if (item[at] == ' ' && is_digit(item[at - 1]) && is_digit(item[at + 1]))
            return true;
    return false;
}

/// Calls `add` with each number of the list, as `read` finds them.
template <typename Read, typename Add>
void expand(std::string_view text, Read read, Add add)
{
    size_t count = 0;
    const auto add_one = [&](double value) {
        if (++count > most_points)
            throw Error(E2BIG, "that is more than {} steps; take fewer", most_points);
        add(value);
    };
    for (const std::string_view item : split_list(text)) {
        if (item.starts_with("00"))
            throw Error(EINVAL, "in a list a comma parts two values; write 10,000 as 10000");
        if (has_space_between_digits(item))
            throw Error(EINVAL,
                        "'{}' could be one value or several; part values with commas, and write 10 "
                        "000 as 10000",
                        printable(item));
        const size_t dots = item.find("..");
        const size_t colon = dots == npos ? npos : item.find(':', dots);
        const double first = read(item.substr(0, dots));
        const double last = dots == npos ? first : read(item.substr(dots + 2, colon - dots - 2));
        const double step = colon == npos ? 0 : read(item.substr(colon + 1));
        if (last < first)
            throw Error(EINVAL, "'{}' runs backwards; give the least first", printable(item));

        constexpr double rounding = 1 - 1e-9;
        double value = first;
        while (value < last * rounding) {
            add_one(value);
            value += step > 0 ? step : value;
        }
        add_one(last);
    }
}

} // namespace

std::vector<sockperf::Sizes> parse_size_list(std::string_view text)
{
    std::vector<sockperf::Sizes> sizes;
    const auto read = [](std::string_view item) {
        if (item.find('-', 1) != npos)
            throw Error(EINVAL, "write a range of steps with two dots, as in 64..1400");
        return sockperf::parse_size(item, 1);
    };
    expand(text, read, [&](double size) {
        sizes.push_back(sockperf::Sizes::parse(std::to_string(static_cast<uint32_t>(size))));
    });
    return sizes;
}

std::vector<Rate> parse_rate_list(std::string_view text)
{
    std::vector<Rate> rates;
    std::optional<Rate::Of> unit;
    const auto read = [&](std::string_view item) {
        const Rate rate = parse_rate(item);
        if (unit.value_or(rate.unit) != rate.unit)
            throw Error(EINVAL, "give every rate in messages, or every one in bits or percent");
        unit = rate.unit;
        return rate.value;
    };
    expand(text, read,
           [&](double value) { rates.push_back({value, unit.value_or(Rate::Of::messages)}); });
    return rates;
}

} // namespace wirelat
