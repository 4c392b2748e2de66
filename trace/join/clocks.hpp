// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/reader.hpp"

#include <deque>

namespace wirelat {

using Recordings = std::deque<RecordingReader>;

/// Puts a recording roughly on the first one's clock. That is only to read them side by side:
/// no reported time depends on it.
struct Alignment {
    Nanos shift = 0;
    Nanos error = 0; ///< the most it is wrong by, anywhere in the recording
};

/// Goes by the messages that recordings share, so the hosts' clocks need not agree.
std::vector<Alignment> align_clocks(const Recordings& recordings);

} // namespace wirelat
