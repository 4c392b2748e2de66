// SPDX-License-Identifier: MIT
#pragma once

#include "trace/join/context.hpp"

namespace wirelat {

/// Reads the recordings side by side, once and in bounded memory, and tells the context's sink
/// what they hold. It also settles each conversation's client. Ctrl-C ends it early.
void join(JoinContext& context, const Conversations& conversations);

} // namespace wirelat
