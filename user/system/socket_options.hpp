// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/error.hpp"

#include <sys/socket.h>

namespace wirelat {

inline void set_option(int socket, int level, int option, int value, std::string_view action)
{
    check(setsockopt(socket, level, option, &value, sizeof value), action);
}

/// Zero if the kernel does not know the option.
template <typename Value>
Value get_option(int socket, int level, int option)
{
    Value value{};
    socklen_t size = sizeof value;
    getsockopt(socket, level, option, &value, &size);
    return value;
}

inline void enable_busy_polling(int socket)
{
    constexpr int microseconds = 20;
    constexpr int packets_a_poll = 64;
    constexpr std::string_view action = "turn on busy polling, which needs CAP_NET_ADMIN";
    set_option(socket, SOL_SOCKET, SO_PREFER_BUSY_POLL, 1, action);
    set_option(socket, SOL_SOCKET, SO_BUSY_POLL, microseconds, action);
    set_option(socket, SOL_SOCKET, SO_BUSY_POLL_BUDGET, packets_a_poll, action);
}

/// Asking is not enough: the kernel polls only once a packet has told it which NAPI to run.
inline bool is_busy_polling(int socket)
{
    return get_option<int>(socket, SOL_SOCKET, SO_BUSY_POLL) != 0 &&
           get_option<int>(socket, SOL_SOCKET, SO_INCOMING_NAPI_ID) != 0;
}

} // namespace wirelat
