// SPDX-License-Identifier: MIT
#pragma once

#include "user/wirelat/run/options.hpp"

namespace wirelat {

/// Starts the keeper, and then becomes the program. So the program has the process id, the signals
/// and the exit status that its caller expects, and never any privilege that it was not to have.
[[noreturn]] void launch(RunOptions options);

} // namespace wirelat
