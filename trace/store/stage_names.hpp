// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/gaps.hpp"

namespace wirelat {

/// In the order of send_stage and receive_stage.
inline constexpr std::array send_stages{
    Reason{"send_stack", "send stack"},
    Reason{"send_buffer", "TCP send buffer"},
    Reason{"qdisc", "qdisc"},
    Reason{"driver", "driver"},
};
inline constexpr std::array receive_stages{
    Reason{"interrupt_to_poll", "interrupt to poll"},
    Reason{"receive_stack", "receive stack"},
    Reason{"socket_queue", "socket queue, reader busy"},
    Reason{"wake_up", "wake-up and run queue"},
    Reason{"copy", "copy and return"},
};

} // namespace wirelat
