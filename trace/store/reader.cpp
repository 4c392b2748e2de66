// SPDX-License-Identifier: MIT
#include "trace/store/reader.hpp"

#include "user/system/text.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace wirelat {
namespace {

/// Eighteen years of uptime, and a day in one stage. Below these, no sum overflows.
constexpr Nanos latest_time = Nanos{1} << 59;
constexpr Nanos longest_stage = 86'400 * second;

void bound(Nanos limit, std::same_as<Nanos> auto&... times)
{
    ((times = std::clamp<Nanos>(times, 0, limit)), ...);
}

std::string regular_file(const std::string& path)
{
    struct stat status = {};
    check(stat(path.c_str(), &status), "open " + printable(path));
    if (!S_ISREG(status.st_mode))
        throw Error(EINVAL, "{}: not a recording; name a file made by `latency-breakdown record`",
                    printable(path));
    return path;
}

SlowMessage read_slow_message(Statement& select)
{
    SlowMessage slow;
    select.read(slow.flow, slow.sent, slow.size, slow.call);
    for (Nanos& stage : slow.stages) {
        select.read(stage);
        bound(longest_stage, stage);
    }
    std::string cause;
    select.read(slow.lost, slow.stalled, cause, slow.culprit, slow.explained);
    bound(latest_time, slow.call);
    bound(longest_stage, slow.lost, slow.stalled);
    if (const auto* known = std::ranges::find(causes, cause, &Reason::name); known != causes.end())
        slow.cause = static_cast<Cause>(known - causes.begin());
    bound(slow.cause == Cause::unexplained ? 0 : slow.total(), slow.explained);
    return slow;
}

} // namespace

bool RecordingReader::Cursor::next(Message& message)
{
    if (is_cut_)
        return false;

    // Each page is a transaction of its own, so that a recorder can commit in between.
    while (!reader_->step(select_)) {
        if (std::exchange(page_is_empty_, true))
            return false;
        select_.bind(last_id_);
    }
    page_is_empty_ = false;
    select_.read(message.id, message.flow, message.flags, message.key, message.length, message.size,
                 message.ip_id, message.after, message.call);

    // SQLite fills a page that was cut with zeros, and paging on from row 0 would never end.
    if (static_cast<int64_t>(message.id) <= last_id_) {
        reader_->note_damage();
        is_cut_ = true;
        return false;
    }
    last_id_ = static_cast<int64_t>(message.id);
    bound(latest_time, message.call);
    for (Nanos& stage : message.stages) {
        select_.read(stage);
        stage = std::clamp(stage, -longest_stage, longest_stage);
    }

    message.nic.reset();
    select_.read(message.reader_cpu);
    if (!select_.next_is_null()) {
        NicStamp& nic = message.nic.emplace();
        unsigned quality = 0;
        select_.read(quality, nic.early, nic.late, nic.cpu, nic.queue);
        bound(longest_stage, nic.early, nic.late);
        nic.quality = static_cast<wl_quality>(std::min<unsigned>(quality, WL_ABSENT));
    }
    return true;
}

RecordingReader::RecordingReader(const std::string& path) : database_(regular_file(path))
{
    constexpr int patience_ms = 5'000;
    sqlite3_busy_timeout(database_.get(), patience_ms);

    // A file from elsewhere may hide endless queries behind views.
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);

    // writable_schema makes SQLite read a file that is shorter than its header says.
    database_.execute("PRAGMA writable_schema = ON; PRAGMA query_only = ON; BEGIN");
    check_format();
    read_session();
    read_slow_rule();
    has_places_ =
        sqlite3_table_column_metadata(database_.get(), nullptr, "messages", "reader_cpu", nullptr,
                                      nullptr, nullptr, nullptr, nullptr) == SQLITE_OK;
    read_flows();
    read_accounts();
    database_.execute("ROLLBACK");
}

bool RecordingReader::step(Statement& select) const
{
    try {
        return select.step();
    } catch (const Error& error) {
        if (error.code() != EBADMSG)
            throw;
        note_damage();
        return false;
    }
}

void RecordingReader::check_format() const
{
    if (database_.number("PRAGMA application_id") != recording_application_id)
        throw Error(EINVAL, "{}: not a recording; make one with `latency-breakdown record`",
                    label());
    if (const int64_t format = database_.number("PRAGMA user_version"); format != recording_format)
        throw Error(EPROTO,
                    "{}: recorded in format {}, and this version reads format {}; upgrade wirelat",
                    label(), format, recording_format);
}

void RecordingReader::read_session()
{
    Statement select(database_, "SELECT host, kernel, boot_id, run_ns, started_ns, ended_ns,"
                                " wall_clock_offset_ns, complete FROM session");
    if (!step(select))
        throw Error(EBADMSG, "{}: the recording is damaged or cut short; copy it again", label());
    select.read(session_.host, session_.kernel, session_.boot_id, session_.run, session_.started,
                session_.ended, session_.wall_clock_offset, session_.complete);
    bound(latest_time, session_.started, session_.ended);
    session_.wall_clock_offset =
        std::clamp(session_.wall_clock_offset, -latest_time, 7 * latest_time);

    for (Statement steps(database_, "SELECT since_ns, one_in FROM samples ORDER BY 1");
         step(steps);) {
        SampleStep& sample = samples_.emplace_back();
        steps.read(sample.since, sample.one_in);
        sample.one_in = std::clamp(sample.one_in, 1U, WL_SPARSEST_SAMPLE);
    }
}

void RecordingReader::read_slow_rule()
{
    if (database_.number("SELECT count(*) FROM sqlite_schema WHERE name = 'slow_rule'") == 0)
        return;
    if (Statement select(database_, "SELECT threshold_ns, every_message FROM slow_rule");
        step(select)) {
        SlowRule& rule = session_.slow_rule.emplace();
        select.read(rule.threshold, rule.every_message);
        bound(longest_stage, rule.threshold);
    }
}

void RecordingReader::read_flows()
{
    Statement select(database_,
                     "SELECT id, netns, is_tcp, local_address, local_port, remote_address,"
                     " remote_port, serves, af_xdp, pid, process FROM flows");
    while (step(select)) {
        Flow flow;
        std::string local;
        std::string remote;
        select.read(flow.id, flow.netns, flow.is_tcp, local, flow.local.port, remote,
                    flow.remote.port, flow.serves, flow.af_xdp, flow.pid, flow.process);
        try {
            flow.local.address = parse_address(local);
            flow.remote.address = parse_address(remote);
            flows_.push_back(std::move(flow));
        } catch (const Error&) {
            note_damage();
        }
    }
}

void RecordingReader::read_accounts()
{
    for (Statement select(database_, "SELECT name, value FROM counters"); step(select);) {
        std::string name;
        select.read(name);
        select.read(accounts_.gaps[name]);
    }
    Statement select(database_,
                     "SELECT reason, protocol, source, destination, port, packets FROM drops");
    for (DropKind kind; step(select);) {
        select.read(kind.reason, kind.protocol, kind.source, kind.destination, kind.port);
        select.read(accounts_.drops[kind]);
    }
}

uint64_t RecordingReader::message_count() const
{
    constexpr uint64_t bytes_a_message = 56;
    return database_.number("PRAGMA page_count") * database_.number("PRAGMA page_size") /
           bytes_a_message;
}

RecordingReader::Cursor RecordingReader::messages(uint64_t one_in) const
{
    constexpr uint64_t rows_a_page = 20'000;
    Statement select(
        database_,
        fmt::format("SELECT id, flow, flags, key, length, size, ip_id, after, call_ns,"
                    " stage1_ns, stage2_ns, stage3_ns, stage4_ns, stage5_ns,"
                    " {}, nic_quality, nic_early_ns, nic_late_ns, {}"
                    " FROM messages WHERE id > ? {} ORDER BY id LIMIT {}",
                    has_places_ ? "reader_cpu" : "-1",
                    has_places_ ? "nic_cpu, nic_queue" : "-1, -1",
                    one_in == 1 ? "" : fmt::format("AND (key + length + ip_id) % {} = 0", one_in),
                    rows_a_page / one_in + 1));
    select.bind(0);
    return {*this, std::move(select)};
}

void RecordingReader::for_each_slow_message(
    const std::function<void(const SlowMessage&)>& visit) const
{
    if (!session_.slow_rule)
        return;

    // By pages, as a Cursor reads.
    Statement select(database_,
                     "SELECT id, flow, sent, size, call_ns, stage1_ns, stage2_ns, stage3_ns,"
                     " stage4_ns, stage5_ns, lost_ns, stalled_ns, cause, culprit, explained_ns"
                     " FROM slow_messages WHERE id > ? ORDER BY id LIMIT 20000");
    for (int64_t last_id = 0, page_after = -1; std::exchange(page_after, last_id) != last_id;) {
        for (select.bind(last_id); step(select);) {
            int64_t id = 0;
            select.read(id);
            if (id <= std::exchange(last_id, id)) {
                note_damage();
                return;
            }
            visit(read_slow_message(select));
        }
    }
}

uint32_t RecordingReader::sample_during(Nanos from, Nanos to) const
{
    auto step = std::ranges::upper_bound(samples_, from, {}, &SampleStep::since);
    if (step != samples_.begin())
        step--;
    uint32_t sparsest = step == samples_.end() ? 1 : step->one_in;
    for (; step != samples_.end() && step->since <= to; step++)
        sparsest = std::max(sparsest, step->one_in);
    return sparsest;
}

bool same_run(const RecordingReader& one, const RecordingReader& other)
{
    return one.session().boot_id == other.session().boot_id &&
           one.session().run == other.session().run;
}

bool has_several_hosts(const Recordings& recordings)
{
    return !std::ranges::all_of(recordings,
                                [&](const auto& other) { return same_run(recordings[0], other); });
}

} // namespace wirelat
