// SPDX-License-Identifier: MIT
#include "trace/collect/record.hpp"

#include "trace/collect/assembler.hpp"
#include "trace/collect/causes.hpp"
#include "trace/collect/governor.hpp"
#include "trace/collect/probes.hpp"
#include "trace/collect/stamp_rings.hpp"
#include "trace/report/gaps_text.hpp"
#include "trace/store/rotation.hpp"
#include "user/measure/units.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <ranges>

namespace wirelat {
namespace {

constexpr Nanos poll_interval = 10 * millisecond;
constexpr Nanos checkpoint_interval = 500 * millisecond;

/// A stamp is published a little after it is taken, or much later if its thread is preempted.
constexpr Nanos settling_time = 200 * millisecond;

/// Without --slower-than, the sampled messages that take longer are stored with their causes.
constexpr Nanos usual_slow_threshold = 100 * microsecond;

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

/// From the narrowest of a few readings, since any one of them may be interrupted.
Nanos wall_clock_offset()
{
    std::pair<Nanos, Nanos> best{never, 0};
    for (int reading = 0; reading < 10; reading++) {
        const Nanos before = now();
        const Nanos wall = now(CLOCK_REALTIME);
        const Nanos after = now();
        best = std::min(best, {after - before, wall - std::midpoint(before, after)});
    }
    return best.second;
}

SlowRule slow_rule(const RecordOptions& options)
{
    return {options.slower_than.value_or(usual_slow_threshold), options.slower_than.has_value()};
}

Session describe_session(const RecordOptions& options)
{
    utsname system{};
    uname(&system);
    const Nanos started = now();
    return {.host = system.nodename,
            .kernel = system.release,
            .boot_id = read_value("/proc/sys/kernel/random/boot_id"),
            .run = started,
            .started = started,
            .wall_clock_offset = wall_clock_offset(),
            .slow_rule = slow_rule(options)};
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

    void learn(uint32_t pid, const std::string& name)
    {
        if ((*this)(pid).empty())
            names_[pid] = name;
    }

private:
    std::unordered_map<uint32_t, std::string> names_;
};

/// Merges the probes' events with libwirelat's, in order of time, into a recording.
class Recorder {
public:
    explicit Recorder(const RecordOptions& options)
        : scope_(options.filters), probes_(scope_, {.sample = options.sample.value_or(1),
                                                    .generic = options.generic,
                                                    .slow_rule = slow_rule(options)}),
          session_(describe_session(options)),
          writer_(options.output, options.replace, options.max_bytes, session_),
          stamps_(scope_, session_.started),
          assembler_(writer_, probes_.traces_driver(), std::ref(names_)),
          one_in_(options.sample.value_or(1))
    {
        if (!options.sample)
            governor_.emplace(session_.started);
        coming_samples_.push_back({session_.started, one_in_});
        stamps_.search_all_processes();
        publish_library_ports();
    }

    void run_until(Nanos deadline)
    {
        Nanos checkpointed = now();
        for (Nanos time = now(); time < deadline && !stop_requested(); time = now()) {
            govern(drain());
            if (!store(time - settling_time))
                probes_.wait(poll_interval);

            if (time - checkpointed >= checkpoint_interval) {
                checkpointed = time;
                stamps_.forget_closed();
                publish_library_ports();
                assembler_.expire(stored_until_);
                writer_.checkpoint(stored_until_, accounts());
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
        assembler_.expire(never);
        writer_.finish(ended, accounts());
    }

    [[nodiscard]] Accounts accounts() const
    {
        Accounts accounts = probes_.accounts();
        assembler_.count_into(accounts.gaps);
        accounts.gaps[gap::lost_events.name] += lost_by_ports_.value_or(stamps_.lost());
        return accounts;
    }

    [[nodiscard]] const RotatingWriter& writer() const { return writer_; }
    [[nodiscard]] const CauseCounts& by_cause() const { return by_cause_; }
    [[nodiscard]] bool traces_driver() const { return probes_.traces_driver(); }

private:
    /// Returns how many traced steps there were.
    uint64_t drain()
    {
        const size_t known = probes_.backlog.events.size();
        uint64_t traced = probes_.drain();
        uint32_t last_pid = 0;
        for (const wl_event& event : probes_.backlog.events | std::views::drop(known))
            if (event.pid != 0 && event.pid != last_pid)
                names_(last_pid = event.pid);

        if (!probes_.greeted.empty()) {
            for (const uint32_t pid : std::exchange(probes_.greeted, {}))
                stamps_.search(pid);
            publish_library_ports();
        }
        for (StampRing& ring : stamps_.rings) {
            const size_t before = ring.backlog.events.size();
            ring.drain(scope_.get());
            for (const wl_event& event : ring.backlog.events | std::views::drop(before))
                traced += wl_samples_digest(event.message.key, one_in_) != 0 ? 2 : 0;
            if (!ring.backlog.events.empty())
                names_(ring.backlog.events.back().pid);
        }
        return traced;
    }

    /// Returns how many there were.
    size_t store_slow_messages()
    {
        const std::vector<wl_slow> found = std::exchange(probes_.slow, {});
        for (const wl_slow& message : found) {
            const wl_timeline& timeline = message.timeline;
            names_.learn(timeline.owner.pid, text_of(timeline.owner.process));
            SlowMessage slow = probes_.explain(message);
            slow.flow = assembler_.flows.id_of({.flow = timeline.flow, .is_tcp = timeline.is_tcp},
                                               timeline.serves != 0 ? WL_FLAG_SERVES : 0,
                                               timeline.owner.pid);
            writer_.add(slow);
            by_cause_[static_cast<size_t>(slow.cause)]++;
        }
        return found.size();
    }

    void publish_library_ports()
    {
        std::vector<uint16_t> ports(stamps_.rings.size());
        std::ranges::transform(stamps_.rings, ports.begin(), &StampRing::port);
        probes_.set_library_ports(ports);
    }

    void govern(uint64_t traced)
    {
        const uint32_t one_in = governor_ ? governor_->adjust(now(), traced) : one_in_;
        if (std::exchange(one_in_, one_in) == one_in)
            return;
        probes_.set_sample(one_in);
        coming_samples_.push_back({now(), one_in});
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
        size_t count = store_slow_messages();
        const size_t most = count + events_a_turn;
        const bool may_have_more_slow = count >= Probes::slow_a_turn;
        for (; count < most; count++) {
            Backlog* backlog = earliest_backlog();
            if (backlog == nullptr || std::cmp_greater(backlog->events[0].time, limit)) {
                advance_to(limit);
                break;
            }

            const wl_event& event = backlog->events[0];
            advance_to(as_time(event.time));
            if (std::exchange(backlog->lost_before_last, event.lost) != event.lost)
                assembler_.flows.note_loss();
            assembler_.feed(event);
            backlog->events.pop_front();
        }
        if (count != 0 && writer_.is_full())
            writer_.rotate(stored_until_, accounts());
        return count == most || may_have_more_slow;
    }

    void advance_to(Nanos time)
    {
        stored_until_ = std::max(stored_until_, time);
        for (; !coming_samples_.empty() && coming_samples_[0].since <= stored_until_;
             coming_samples_.pop_front()) {
            assembler_.flows.one_in = coming_samples_[0].one_in;
            writer_.add(coming_samples_[0]);
        }
    }

    Scope scope_;
    Probes probes_;
    Session session_;
    RotatingWriter writer_;
    StampRings stamps_;
    ProcessNames names_;
    Assembler assembler_;
    uint32_t one_in_;
    std::optional<Governor> governor_;
    std::deque<SampleStep> coming_samples_; ///< in force, but not yet for the events being stored
    Nanos stored_until_ = session_.started;
    std::optional<uint64_t> lost_by_ports_;
    CauseCounts by_cause_{};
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

    const RotatingWriter& writer = recorder.writer();
    fmt::print(stderr, "recorded {} messages\n{}", format_count(writer.messages()),
               describe_accounts(recorder.accounts()));
    if (options.slower_than)
        fmt::print(stderr, "{}", describe_causes(recorder.by_cause(), *options.slower_than));
    if (writer.messages() == 0)
        fmt::print(stderr, "no program within the filters sent or received through a NIC\n");
    if (writer.rotations() != 0)
        fmt::print(stderr, "the older half is in {}{}\n", printable(older_half(options.output)),
                   writer.rotations() == 1 ? ""
                                           : "; --max-size left no room for what came before it");
}

} // namespace wirelat
