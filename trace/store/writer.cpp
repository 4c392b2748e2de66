// SPDX-License-Identifier: MIT
#include "trace/store/writer.hpp"

#include "user/system/text.hpp"

#include <sys/stat.h>

namespace wirelat {
namespace {

/// One statement for many rows halves SQLite's cost a row.
constexpr size_t batch_rows = 56;

constexpr const char* schema = R"(
CREATE TABLE session (
    host TEXT, kernel TEXT, boot_id TEXT, run_ns INTEGER, started_ns INTEGER, ended_ns INTEGER,
    wall_clock_offset_ns INTEGER, complete INTEGER);
CREATE TABLE samples (since_ns INTEGER, one_in INTEGER);
CREATE TABLE flows (
    id INTEGER PRIMARY KEY, netns INTEGER, is_tcp INTEGER,
    local_address TEXT, local_port INTEGER, remote_address TEXT, remote_port INTEGER,
    serves INTEGER, af_xdp INTEGER, pid INTEGER, process TEXT);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, flow INTEGER REFERENCES flows, flags INTEGER, key INTEGER,
    length INTEGER, size INTEGER, ip_id INTEGER, after INTEGER, call_ns INTEGER,
    stage1_ns INTEGER, stage2_ns INTEGER, stage3_ns INTEGER, stage4_ns INTEGER, stage5_ns INTEGER,
    nic_quality INTEGER, nic_early_ns INTEGER, nic_late_ns INTEGER,
    nic_cpu INTEGER, nic_queue INTEGER, reader_cpu INTEGER);
CREATE TABLE slow_rule (threshold_ns INTEGER, every_message INTEGER);
CREATE TABLE slow_messages (
    id INTEGER PRIMARY KEY, flow INTEGER REFERENCES flows, sent INTEGER, size INTEGER,
    call_ns INTEGER, stage1_ns INTEGER, stage2_ns INTEGER, stage3_ns INTEGER, stage4_ns INTEGER,
    stage5_ns INTEGER, lost_ns INTEGER, stalled_ns INTEGER, cause TEXT, culprit TEXT,
    explained_ns INTEGER);
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;
CREATE TABLE drops (
    reason TEXT, protocol TEXT, source TEXT, destination TEXT, port INTEGER, packets INTEGER);
CREATE VIEW sends AS SELECT
    id, flow, size, call_ns, stage1_ns AS stack_ns, stage2_ns AS buffer_ns, stage3_ns AS qdisc_ns,
    stage4_ns AS driver_ns, call_ns + stage1_ns + stage2_ns + stage3_ns + stage4_ns AS doorbell_ns,
    nic_quality, nic_early_ns, nic_late_ns
    FROM messages WHERE flags & 1 AND nic_quality IS NOT NULL;
CREATE VIEW receives AS SELECT
    id, flow, size, call_ns - stage1_ns - stage2_ns - stage3_ns - stage4_ns - stage5_ns AS interrupt_ns,
    stage1_ns AS to_poll_ns, stage2_ns AS stack_ns, stage3_ns AS socket_queue_ns,
    stage4_ns AS wake_up_ns, stage5_ns AS copy_ns, call_ns, nic_quality, nic_early_ns, nic_late_ns,
    nic_cpu, nic_queue, reader_cpu
    FROM messages WHERE NOT flags & 1;
)";

std::string create_file(const std::string& path, bool replace)
{
    make_way_for(path, replace);

    // It names who talked to whom, so only its owner may read it.
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    check(file.get(), "create " + printable(path));
    return path;
}

Database& create_tables(Database& database, const Session& session)
{
    // Long enough for `report`, which reads a page at a time.
    constexpr int patience_ms = 100;
    sqlite3_busy_timeout(database.get(), patience_ms);

    // Waiting for the disk would lose events. Never spilling keeps the file whole between commits.
    database.execute(fmt::format("PRAGMA synchronous = OFF; PRAGMA cache_spill = OFF; BEGIN;"
                                 "PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                 recording_application_id, recording_format, schema));
    Statement(database, "INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?, 0)")
        .bind(session.host, session.kernel, session.boot_id, session.run, session.started,
              session.started, session.wall_clock_offset)
        .step();
    if (const auto& rule = session.slow_rule)
        Statement(database, "INSERT INTO slow_rule VALUES (?, ?)")
            .bind(rule->threshold, rule->every_message)
            .step();
    database.execute("COMMIT; BEGIN");
    return database;
}

std::string insert_messages(size_t rows)
{
    // OR FAIL spares SQLite the journal that undoing half a statement would need.
    std::string sql = "INSERT OR FAIL INTO messages VALUES ";
    for (size_t row = 0; row < rows; row++)
        sql += "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?),";
    sql.pop_back();
    return sql;
}

void bind_message(Statement& insert, const Message& message)
{
    insert.bind(message.id, message.flow, message.flags, message.key, message.length, message.size,
                message.ip_id, message.after, message.call);
    for (const Nanos stage : message.stages)
        insert.bind(stage);
    if (const auto& nic = message.nic)
        insert.bind(static_cast<int>(nic->quality), nic->early, nic->late, nic->cpu, nic->queue);
    else
        insert.bind(nullptr, nullptr, nullptr, -1, -1);
    insert.bind(message.reader_cpu);
}

} // namespace

void make_way_for(const std::string& path, bool replace)
{
    struct stat status = {};
    if (lstat(path.c_str(), &status) != 0)
        return;
    if (!replace)
        throw Error(EEXIST, "{}: it exists; choose another name, or pass --force to replace it",
                    printable(path));

    // Only a plain file is replaced: root must not unlink /dev/null.
    if (!S_ISREG(status.st_mode))
        throw Error(EEXIST, "{}: not a regular file; choose another name", printable(path));
    check(unlink(path.c_str()), "replace " + printable(path));
}

RecordingWriter::RecordingWriter(const std::string& path, bool replace, const Session& session)
    : database_(create_file(path, replace)),
      insert_flow_(create_tables(database_, session),
                   "INSERT INTO flows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
      insert_message_(database_, insert_messages(1)),
      insert_batch_(database_, insert_messages(batch_rows)),
      insert_slow_(database_, "INSERT INTO slow_messages VALUES"
                              " (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
{
}

void RecordingWriter::add(const Flow& flow)
{
    insert_flow_
        .bind(flow.id, flow.netns, flow.is_tcp, to_text(flow.local.address), flow.local.port,
              to_text(flow.remote.address), flow.remote.port, flow.serves, flow.af_xdp, flow.pid,
              flow.process)
        .step();
}

void RecordingWriter::add(const Message& message)
{
    batch_.push_back(message);
    if (batch_.size() < batch_rows)
        return;
    for (const Message& row : batch_)
        bind_message(insert_batch_, row);
    insert_batch_.step();
    batch_.clear();
}

void RecordingWriter::add(const SlowMessage& slow)
{
    insert_slow_.bind(slow.flow, slow.sent, slow.size, slow.call);
    for (const Nanos stage : slow.stages)
        insert_slow_.bind(stage);
    insert_slow_
        .bind(slow.lost, slow.stalled, std::string(reason_for(slow.cause).name), slow.culprit,
              slow.explained)
        .step();
}

void RecordingWriter::write_pending(Nanos ended, const Accounts& accounts)
{
    for (const Message& row : batch_) {
        bind_message(insert_message_, row);
        insert_message_.step();
    }
    batch_.clear();

    Statement(database_, "UPDATE session SET ended_ns = ?").bind(ended).step();
    Statement count(database_, "INSERT OR REPLACE INTO counters VALUES (?, ?)");
    for (const auto& [name, value] : accounts.gaps)
        count.bind(name, value).step();

    database_.execute("DELETE FROM drops");
    Statement drop(database_, "INSERT INTO drops VALUES (?, ?, ?, ?, ?, ?)");
    for (const auto& [kind, packets] : accounts.drops)
        drop.bind(kind.reason, kind.protocol, kind.source, kind.destination, kind.port, packets)
            .step();
}

void RecordingWriter::add(const SampleStep& step)
{
    Statement(database_, "INSERT INTO samples VALUES (?, ?)").bind(step.since, step.one_in).step();
}

uint64_t RecordingWriter::bytes() const
{
    return database_.number("PRAGMA page_count") * database_.number("PRAGMA page_size");
}

void RecordingWriter::checkpoint(Nanos ended, const Accounts& accounts)
{
    write_pending(ended, accounts);
    const int result = sqlite3_exec(database_.get(), "COMMIT; BEGIN", nullptr, nullptr, nullptr);
    if (result != SQLITE_OK && result != SQLITE_BUSY)
        database_.fail();
}

void RecordingWriter::finish(Nanos ended, const Accounts& accounts)
{
    constexpr int patience_ms = 60'000;
    sqlite3_busy_timeout(database_.get(), patience_ms);
    write_pending(ended, accounts);
    database_.execute("UPDATE session SET complete = 1; COMMIT");
}

} // namespace wirelat
