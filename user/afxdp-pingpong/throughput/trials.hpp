// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/throughput/sender.hpp"

namespace wirelat {

/// Sends streams to a sink, and asks it how much of each arrived.
class Trials {
public:
    explicit Trials(const Rig& rig);

    Trial run(const SendPlan& plan);

private:
    uint64_t ask();

    const Rig& rig_;
    std::vector<Sender> senders_;
    uint64_t queries_ = 0;
};

} // namespace wirelat
