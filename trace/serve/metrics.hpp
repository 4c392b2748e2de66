// SPDX-License-Identifier: MIT
// What `serve` exports. docs/serve.md lists the same metrics.
#pragma once

#include "trace/collect/causes.hpp"
#include "trace/serve/label_sets.hpp"

#include <prometheus/metric_family.h>

namespace wirelat {

std::vector<prometheus::MetricFamily> export_metrics(const LabelSets& label_sets,
                                                     const Accounts& accounts,
                                                     const CauseCounts* slow_messages);

} // namespace wirelat
