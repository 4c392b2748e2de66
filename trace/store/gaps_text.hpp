// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/gaps.hpp"
#include "trace/store/recording.hpp"

namespace wirelat {

/// A line of a list of counts. Empty if the count is 0.
std::string counted_line(uint64_t count, std::string_view what);

/// A line for each reason for which a recorder missed something, and for the commonest drops.
std::string describe_accounts(const Accounts& accounts);

} // namespace wirelat
