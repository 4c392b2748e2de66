// SPDX-License-Identifier: MIT
#include "trace/serve/metrics.hpp"

#include <unistd.h>

#include <fstream>
#include <limits>

namespace wirelat {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using LabelList = std::vector<ClientMetric::Label>;

double in_seconds(std::integral auto nanoseconds)
{
    return static_cast<double>(nanoseconds) / second;
}

/// 1, 2.5 and 5 in each decade, from a microsecond.
constexpr bool is_exported(Nanos bound)
{
    Nanos digits = bound;
    while (digits % 10 == 0)
        digits /= 10;
    return bound >= microsecond && (digits == 1 || digits == 25 || digits == 5);
}

ClientMetric histogram_of(const Buckets& buckets, LabelList labels)
{
    ClientMetric metric{.label = std::move(labels)};
    ClientMetric::Histogram& histogram = metric.histogram;
    uint64_t below = 0;
    for (size_t bucket = 0; bucket < bucket_bounds.size(); bucket++) {
        below += buckets.counts[bucket];
        if (is_exported(bucket_bounds[bucket]))
            histogram.bucket.push_back({below, in_seconds(bucket_bounds[bucket])});
    }
    histogram.sample_count = buckets.count();
    histogram.sample_sum = in_seconds(buckets.sum);
    histogram.bucket.push_back({histogram.sample_count, std::numeric_limits<double>::infinity()});
    return metric;
}

void add_flow(MetricFamily& totals, MetricFamily& stages, const LabelSets::Flow& flow,
              const LabelList& flow_labels)
{
    for (const bool sent : {false, true}) {
        const Timings& timings = flow.ways[sent ? 1 : 0];
        if (timings.total.count() == 0)
            continue;
        LabelList labels = flow_labels;
        labels.push_back({"direction", sent ? "send" : "receive"});
        totals.metric.push_back(histogram_of(timings.total, labels));

        labels.push_back({"stage", ""});
        const std::span names = timed_stages(sent);
        for (size_t stage = 0; stage < names.size(); stage++) {
            labels.back().value = names[stage].name;
            stages.metric.push_back(histogram_of(timings.stages[stage], labels));
        }
    }
}

MetricFamily counters(const char* name, const char* help, const char* label, const Counters& values)
{
    MetricFamily family{name, help, MetricType::Counter};
    for (const auto& [key, value] : values)
        family.metric.push_back({.label = {{label, key}}, .counter = {static_cast<double>(value)}});
    return family;
}

MetricFamily gauge(const char* name, const char* help, uint64_t value, LabelList labels = {})
{
    return {name,
            help,
            MetricType::Gauge,
            {{.label = std::move(labels), .gauge = {static_cast<double>(value)}}}};
}

uint64_t resident_bytes()
{
    uint64_t mapped_pages = 0;
    uint64_t resident_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
    return resident_pages * getpagesize();
}

} // namespace

std::vector<MetricFamily> export_metrics(const LabelSets& label_sets, const Accounts& accounts,
                                         const CauseCounts* slow_messages)
{
    MetricFamily totals{"wirelat_message_duration_seconds",
                        "A message's time on this host: from its send call to the driver, or from "
                        "its interrupt to the receive's return.",
                        MetricType::Histogram};
    MetricFamily stages{"wirelat_stage_duration_seconds", "A message's time in one stage.",
                        MetricType::Histogram};
    for (const auto& [labels, flow] : label_sets.flows())
        add_flow(totals, stages, flow,
                 {{"process", labels.process},
                  {"container", labels.container},
                  {"protocol", labels.is_tcp ? "tcp" : "udp"},
                  {"port", std::to_string(labels.port)},
                  {"role", labels.serves ? "server" : "client"}});
    add_flow(totals, stages, label_sets.others(), {{"process", "(others)"}, {"port", "other"}});

    Counters drops;
    for (const auto& [kind, packets] : accounts.drops)
        drops[kind.reason] += packets;

    std::vector<MetricFamily> families{
        counters("wirelat_dropped_packets_total", "TCP and UDP packets that the kernel dropped.",
                 "reason", drops),
        counters("wirelat_missed_total", "What the probes could not follow.", "reason",
                 accounts.gaps),
        gauge("wirelat_flows", "Flows that have labels of their own.", label_sets.flows().size()),
        gauge("wirelat_flows_limit", "The most flows that may have labels of their own.",
              label_sets.limit()),
        gauge("wirelat_build_info", "Always 1.", 1, {{"version", WIRELAT_VERSION}}),
        gauge("process_resident_memory_bytes", "The exporter's memory, outside the kernel.",
              resident_bytes()),
        {"process_cpu_seconds_total",
         "The exporter's CPU time, without the probes'.",
         MetricType::Counter,
         {{.counter = {in_seconds(now(CLOCK_PROCESS_CPUTIME_ID))}}}}};
    families.push_back(std::move(totals));
    families.push_back(std::move(stages));

    if (slow_messages != nullptr) {
        Counters by_cause;
        for (size_t cause = 0; cause < causes.size(); cause++)
            by_cause[causes[cause].name] = (*slow_messages)[cause];
        families.push_back(counters("wirelat_slow_messages_total",
                                    "Messages that took longer than --slower-than.", "cause",
                                    by_cause));
    }
    return families;
}

} // namespace wirelat
