// SPDX-License-Identifier: MIT
#pragma once

#include "trace/collect/scope.hpp"
#include "user/doctor/doctor.hpp"

namespace wirelat {

/// Notes the faults of this host that are likely to show in its times.
inline void mention_host_faults(const Filters& filters)
{
    // An interface of that name in our own namespace would be another one.
    const Examination examination{.interface = filters.namespaces.empty() ? filters.interface : ""};
    mention(findings_that_bear(examination), examination);
}

} // namespace wirelat
