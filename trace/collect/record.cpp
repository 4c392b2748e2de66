// SPDX-License-Identifier: MIT
#include "trace/collect/record.hpp"

#include "trace/collect/causes.hpp"
#include "trace/collect/events.hpp"
#include "trace/collect/governor.hpp"
#include "trace/collect/host_faults.hpp"
#include "trace/store/gaps_text.hpp"
#include "trace/store/rotation.hpp"
#include "user/measure/units.hpp"
#include "user/system/files.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <sys/utsname.h>

#include <algorithm>

namespace wirelat {
namespace {

constexpr Nanos checkpoint_interval = 500 * millisecond;

/// Without --slower-than, the sampled messages that take longer are stored with their causes.
constexpr Nanos usual_slow_threshold = 100 * microsecond;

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
            .boot_id = read_value("/proc/sys/kernel/random/boot_id").value_or(""),
            .run = started,
            .started = started,
            .wall_clock_offset = wall_clock_offset(),
            .slow_rule = slow_rule(options)};
}

/// Ties the events into messages, and stores those.
class Recorder {
public:
    explicit Recorder(const RecordOptions& options)
        : scope_(options.filters), probes_(scope_, {.sample = options.sample.value_or(1),
                                                    .follows_library = true,
                                                    .generic = options.generic,
                                                    .slow_rule = slow_rule(options)}),
          session_(describe_session(options)),
          writer_(options.output, options.replace, options.max_bytes, session_),
          events_(scope_, probes_, session_.started),
          assembler_(writer_, probes_.traces_driver(), std::ref(events_.names)),
          one_in_(options.sample.value_or(1))
    {
        if (!options.sample)
            governor_.emplace(session_.started);
        coming_samples_.push_back({session_.started, one_in_});
    }

    void run_until(Nanos deadline)
    {
        Nanos checkpointed = now();
        for (Nanos time = now(); time < deadline && !stop_requested(); time = now()) {
            govern(events_.drain(one_in_));
            if (!store(time - Events::settling_time))
                probes_.wait(Events::poll_interval);

            if (time - checkpointed >= checkpoint_interval) {
                checkpointed = time;
                events_.forget_closed_ports();
                assembler_.expire(stored_until_);
                writer_.checkpoint(stored_until_, accounts());
            }
        }
    }

    void finish()
    {
        // Past this moment one source would go on without the others.
        const Nanos ended = now();
        events_.drain(one_in_);
        lost_by_ports_ = events_.lost_by_ports();
        probes_.detach();
        for (bool more = true; more;) {
            events_.drain(one_in_);
            more = store(ended);
        }
        assembler_.expire(never);
        writer_.finish(ended, accounts());
    }

    [[nodiscard]] Accounts accounts_of_the_run() const
    {
        Accounts all = accounts();
        for (const auto& [name, count] : rotated_.gaps)
            all.gaps[name] += count;
        for (const auto& [kind, packets] : rotated_.drops)
            all.drops[kind] += packets;
        return all;
    }

    [[nodiscard]] const RotatingWriter& writer() const { return writer_; }
    [[nodiscard]] const CauseCounts& by_cause() const { return by_cause_; }
    [[nodiscard]] bool traces_driver() const { return probes_.traces_driver(); }

private:
    [[nodiscard]] Accounts accounts() const
    {
        Accounts accounts = probes_.accounts();
        assembler_.count_into(accounts.gaps);
        accounts.gaps[gap::lost_events.name] += lost_by_ports_.value_or(events_.lost_by_ports());
        return accounts;
    }

    /// Returns how many there were.
    size_t store_slow_messages()
    {
        const std::vector<wl_slow> found = std::exchange(probes_.slow, {});
        for (const wl_slow& message : found) {
            const wl_timeline& timeline = message.timeline;
            events_.names.learn(timeline.owner.pid, text_of(timeline.owner.process));
            SlowMessage slow = probes_.explain(message);
            slow.flow = assembler_.flows.id_of({.flow = timeline.flow, .is_tcp = timeline.is_tcp},
                                               timeline.serves != 0 ? WL_FLAG_SERVES : 0,
                                               timeline.owner.pid);
            writer_.add(slow);
            by_cause_[static_cast<size_t>(slow.cause)]++;
        }
        return found.size();
    }

    void govern(uint64_t traced)
    {
        const uint32_t one_in = governor_ ? governor_->adjust(now(), traced) : one_in_;
        if (std::exchange(one_in_, one_in) == one_in)
            return;
        probes_.set_sample(one_in);
        coming_samples_.push_back({now(), one_in});
    }

    /// Stores a turn's worth of the events up to `limit`. Returns true if there may be more.
    bool store(Nanos limit)
    {
        const size_t slow = store_slow_messages();
        const size_t fed =
            events_.feed(assembler_, limit, [this](Nanos time) { advance_to(time); });
        if (slow + fed != 0 && writer_.is_full())
            rotate();
        return fed == Events::a_turn || slow >= Probes::slow_a_turn;
    }

    /// Each file lists its own kinds of drops, or a long run would have room only for its first.
    void rotate()
    {
        Accounts closing = accounts();
        closing.drops = probes_.take_drops();
        writer_.rotate(stored_until_, closing);
        for (const auto& [kind, packets] : closing.drops)
            if (rotated_.drops.size() < WL_MAX_DROP_KINDS || rotated_.drops.contains(kind))
                rotated_.drops[kind] += packets;
            else
                rotated_.gaps[gap::drops_unlisted.name] += packets;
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
    Events events_;
    Assembler assembler_;
    uint32_t one_in_;
    std::optional<Governor> governor_;
    std::deque<SampleStep> coming_samples_; ///< in force, but not yet for the events being stored
    Nanos stored_until_ = session_.started;
    std::optional<uint64_t> lost_by_ports_;
    Accounts rotated_; ///< the drops of the files before this one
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
               describe_accounts(recorder.accounts_of_the_run()));
    if (options.slower_than)
        fmt::print(stderr, "{}", describe_causes(recorder.by_cause(), *options.slower_than));
    if (writer.messages() == 0)
        fmt::print(stderr, "no program within the filters sent or received through a NIC\n");
    if (writer.rotations() != 0)
        fmt::print(stderr, "the older half is in {}{}\n", printable(older_half(options.output)),
                   writer.rotations() == 1 ? ""
                                           : "; --max-size left no room for what came before it");
    mention_host_faults(options.filters);
}

} // namespace wirelat
