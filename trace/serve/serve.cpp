// SPDX-License-Identifier: MIT
#include "trace/serve/serve.hpp"

#include "trace/collect/containers.hpp"
#include "trace/collect/probes.hpp"
#include "trace/serve/metrics.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <prometheus/exposer.h>

#include <csignal>
#include <mutex>

namespace wirelat {
namespace {

/// Often enough that flows which come and go find room in the kernel's table.
constexpr Nanos tally_interval = second;
constexpr Nanos slow_interval = 100 * millisecond;

/// The web server calls Collect() from a thread of its own.
class Exporter final : public prometheus::Collectable {
public:
    explicit Exporter(const ServeOptions& options)
        : scope_(options.filters),
          probes_(scope_, {.slow_rule = options.slower_than
                                            ? std::optional(SlowRule{*options.slower_than, true})
                                            : std::nullopt,
                           .tallies = ProbeOptions::Tallies::by_name}),
          containers_([this](uint64_t cgroup) { return probes_.cgroup_name(cgroup); }),
          label_sets_(options.max_flows), counts_slow_(options.slower_than.has_value())
    {
    }

    void run()
    {
        while (!stop_requested()) {
            probes_.wait(counts_slow_ ? slow_interval : tally_interval);
            const std::scoped_lock lock(mutex_);
            count_slow_messages();
            if (now() - tallied_ >= tally_interval)
                take_tallies();
        }
    }

    std::vector<prometheus::MetricFamily> Collect() const override
    {
        const std::scoped_lock lock(mutex_);
        count_slow_messages();
        take_tallies();
        return export_metrics(label_sets_, probes_.accounts(), counts_slow_ ? &by_cause_ : nullptr);
    }

private:
    /// One turn's worth, which bounds our CPU time. What overflows the ring is counted there.
    void count_slow_messages() const
    {
        probes_.drain();
        for (const wl_slow& message : probes_.slow) {
            const Cause cause = find_cause(message, [](uint64_t) { return ""; }).cause;
            by_cause_[static_cast<size_t>(cause)]++;
        }
        probes_.slow.clear();
    }

    void take_tallies() const
    {
        probes_.take_tallies([&](const wl_tally_key& key, const wl_tally& tally) {
            label_sets_.add(key.port == 0 ? Labels{}
                                          : Labels{printable(text_of(key.owner.process)),
                                                   printable(containers_.name_of(key.owner)),
                                                   key.port, key.is_tcp != 0, key.serves != 0},
                            key.is_sent != 0, tally);
        });
        label_sets_.settle(tallied_ = now());
    }

    Scope scope_;
    mutable std::mutex mutex_;
    mutable Probes probes_;
    mutable Containers containers_;
    mutable LabelSets label_sets_;
    mutable CauseCounts by_cause_{};
    mutable Nanos tallied_ = 0;
    bool counts_slow_;
};

std::unique_ptr<prometheus::Exposer> listen_on(const std::string& address)
{
    // Each idle connection has a thread until it times out.
    try {
        return std::make_unique<prometheus::Exposer>(std::vector<std::string>{
            "listening_ports", address, "num_threads", "4", "request_timeout_ms", "5000"});
    } catch (const std::runtime_error&) {
        throw Error(EADDRINUSE,
                    "cannot listen on {}; the port may be taken, or the address not this host's; "
                    "choose another with --listen",
                    address);
    }
}

} // namespace

void run_serve(const ServeOptions& options)
{
    catch_stop_signals();
    std::signal(SIGPIPE, SIG_IGN);
    const auto exporter = std::make_shared<Exporter>(options);
    // Its threads end with the process. Told to stop, they would notice up to 2 s later.
    static prometheus::Exposer* const exposer = listen_on(options.listen).release();
    exposer->RegisterCollectable(exporter);
    fmt::print(stderr, "serving http://{}/metrics\n", options.listen);
    exporter->run();
}

} // namespace wirelat
