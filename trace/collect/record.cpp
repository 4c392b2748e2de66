// SPDX-License-Identifier: MIT
#include "trace/collect/record.hpp"

#include "trace/collect/assembler.hpp"
#include "trace/collect/probes.hpp"
#include "trace/collect/stamp_rings.hpp"
#include "trace/report/gaps_text.hpp"
#include "trace/store/writer.hpp"
#include "user/measure/units.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <sys/utsname.h>

#include <fstream>

namespace wirelat {
namespace {

constexpr Nanos poll_interval = 10 * millisecond;
constexpr Nanos checkpoint_interval = 500 * millisecond;

/// A stamp is published a little after it is taken, or much later if its thread is preempted.
constexpr Nanos settling_time = 200 * millisecond;

/// Few enough that no ring fills while they are stored.
constexpr size_t events_a_turn = 4096;

/// A file under /proc, without its final newline. Empty if it is gone.
std::string read_value(const std::string& path)
{
    std::string text;
    std::getline(std::ifstream(path), text, '\0');
    if (text.ends_with('\n'))
        text.pop_back();
    return text;
}

Session describe_session(uint32_t sample)
{
    utsname system{};
    uname(&system);
    const Nanos started = now();
    return {.host = system.nodename,
            .kernel = system.release,
            .boot_id = read_value("/proc/sys/kernel/random/boot_id"),
            .sample = sample,
            .started = started,
            .wall_clock_offset = now(CLOCK_REALTIME) - started};
}

/// Reads each name as soon as its process is heard of, since it may be gone when it is stored.
class ProcessNames {
public:
    const std::string& operator()(uint32_t pid)
    {
        constexpr size_t most_names = 65'536;
        if (names_.size() == most_names)
            names_.clear();
        const auto [entry, is_new] = names_.try_emplace(pid);
        if (is_new)
            entry->second = read_value(fmt::format("/proc/{}/comm", pid));
        return entry->second;
    }

private:
    std::unordered_map<uint32_t, std::string> names_;
};

/// Merges the probes' events with libwirelat's, in order of time, into a recording.
class Recorder {
public:
    explicit Recorder(const RecordOptions& options)
        : scope_(options.filters), probes_(scope_), session_(describe_session(options.sample)),
          writer_(options.output, options.replace, session_), stamps_(scope_, session_.started),
          assembler_(writer_, options.sample, probes_.traces_driver(), std::ref(names_))
    {
        stamps_.search_all_processes();
    }

    void run_until(Nanos deadline)
    {
        Nanos checkpointed = now();
        for (Nanos time = now(); time < deadline && !stop_requested(); time = now()) {
            drain();
            if (!store(time - settling_time))
                probes_.wait(poll_interval);

            if (time - checkpointed >= checkpoint_interval) {
                checkpointed = time;
                stamps_.forget_closed();
                assembler_.expire(stored_until_);
                writer_.checkpoint(stored_until_, counters());
            }
        }
    }

    void finish()
    {
        // Past this moment one source would go on without the others.
        const Nanos ended = now();
        drain();
        lost_by_ports_ = stamps_.lost();
        probes_.detach();
        for (bool more = true; more;) {
            drain();
            more = store(ended);
        }
        assembler_.finish();
        writer_.finish(ended, counters());
    }

    [[nodiscard]] Counters counters() const
    {
        Counters counters = probes_.counters();
        counters.merge(assembler_.counters());
        counters[gap::lost_events.name] += lost_by_ports_.value_or(stamps_.lost());
        return counters;
    }

    [[nodiscard]] uint64_t messages() const { return writer_.messages(); }
    [[nodiscard]] bool traces_driver() const { return probes_.traces_driver(); }

private:
    void drain()
    {
        const size_t known = probes_.backlog.events.size();
        probes_.drain();
        uint32_t last_pid = 0;
        for (size_t index = known; index < probes_.backlog.events.size(); index++)
            if (const uint32_t pid = probes_.backlog.events[index].pid; pid != 0 && pid != last_pid)
                names_(last_pid = pid);

        for (const uint32_t pid : std::exchange(probes_.greeted, {}))
            stamps_.search(pid);
        for (StampRing& ring : stamps_.rings) {
            ring.drain(scope_.get());
            if (!ring.backlog.events.empty())
                names_(ring.backlog.events.back().pid);
        }
    }

    Backlog* earliest_backlog()
    {
        Backlog* earliest = probes_.backlog.events.empty() ? nullptr : &probes_.backlog;
        for (StampRing& ring : stamps_.rings) {
            const auto& events = ring.backlog.events;
            if (!events.empty() &&
                (earliest == nullptr || events[0].time < earliest->events[0].time))
                earliest = &ring.backlog;
        }
        return earliest;
    }

    /// Stores a turn's worth of the events up to `limit`. Returns true if there may be more.
    bool store(Nanos limit)
    {
        for (size_t count = 0; count < events_a_turn; count++) {
            Backlog* backlog = earliest_backlog();
            if (backlog == nullptr || std::cmp_greater(backlog->events[0].time, limit)) {
                stored_until_ = std::max(limit, session_.started);
                return false;
            }

            const wl_event& event = backlog->events[0];
            if (std::exchange(backlog->lost_before_last, event.lost) != event.lost)
                assembler_.note_loss();
            assembler_.feed(event);
            stored_until_ = std::max(stored_until_, static_cast<Nanos>(event.time));
            backlog->events.pop_front();
        }
        return true;
    }

    Scope scope_;
    Probes probes_;
    Session session_;
    RecordingWriter writer_;
    StampRings stamps_;
    ProcessNames names_;
    Assembler assembler_;
    Nanos stored_until_ = session_.started;
    std::optional<uint64_t> lost_by_ports_;
};

} // namespace

void run_record(const RecordOptions& options)
{
    catch_stop_signals();
    Recorder recorder(options);
    fmt::print(stderr, "recording to {}{}{}\n", printable(options.output),
               recorder.traces_driver() ? ", with wirelat_82574's tracepoints" : "",
               options.time_limit ? "" : "; Ctrl-C stops");

    recorder.run_until(options.time_limit ? now() + *options.time_limit : never);
    recorder.finish();

    fmt::print(stderr, "recorded {} messages\n{}", format_count(recorder.messages()),
               describe_gaps(recorder.counters()));
    if (recorder.messages() == 0)
        fmt::print(stderr, "no program within the filters sent or received UDP\n");
}

} // namespace wirelat
