// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/clock.hpp"

#include <fmt/core.h>

namespace wirelat {

/// Of a monotonic stamp, in the local time zone.
inline std::string time_of_day(Nanos stamp, bool to_the_microsecond)
{
    const timespec wall = to_timespec(stamp + (now(CLOCK_REALTIME) - now()));
    tm local{};
    localtime_r(&wall.tv_sec, &local);
    return fmt::format("{:02}:{:02}:{:02}", local.tm_hour, local.tm_min, local.tm_sec) +
           (to_the_microsecond ? fmt::format(".{:06}", wall.tv_nsec / microsecond) : "");
}

} // namespace wirelat
