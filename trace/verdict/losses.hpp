// SPDX-License-Identifier: MIT
#pragma once

#include "trace/verdict/faults.hpp"

namespace wirelat {

/// A message that never comes delays no trip, so its evidence is the kernel's count of drops, and
/// the datagrams that one recording has and the other lacks. A fault is not charged twice.
void add_losses(std::vector<Charge>& charges, const Profile& profile, const Evidence& evidence);

} // namespace wirelat
