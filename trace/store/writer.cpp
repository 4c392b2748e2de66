// SPDX-License-Identifier: MIT
#include "trace/store/writer.hpp"

#include "user/system/text.hpp"

#include <sys/stat.h>

namespace wirelat {
namespace {

/// One statement for many rows halves SQLite's cost a row.
constexpr size_t batch_rows = 64;

constexpr const char* schema = R"(
CREATE TABLE session (
    host TEXT NOT NULL, kernel TEXT NOT NULL, boot_id TEXT NOT NULL, sample INTEGER NOT NULL,
    started_ns INTEGER NOT NULL, ended_ns INTEGER NOT NULL,
    wall_clock_offset_ns INTEGER NOT NULL, complete INTEGER NOT NULL);
CREATE TABLE flows (
    id INTEGER PRIMARY KEY, netns INTEGER NOT NULL,
    local_address TEXT NOT NULL, local_port INTEGER NOT NULL,
    remote_address TEXT NOT NULL, remote_port INTEGER NOT NULL,
    chose_port INTEGER NOT NULL, af_xdp INTEGER NOT NULL,
    pid INTEGER NOT NULL, process TEXT NOT NULL);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, flow INTEGER REFERENCES flows, position INTEGER, burst INTEGER,
    sent INTEGER, digest INTEGER, length INTEGER, ip_id INTEGER, call_ns INTEGER, wait_ns INTEGER,
    nic_ns INTEGER, nic_quality INTEGER, nic_early_ns INTEGER, nic_late_ns INTEGER);
CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
)";

std::string create_file(const std::string& path, bool replace)
{
    // Only a plain file is replaced: root must not unlink /dev/null.
    struct stat status = {};
    if (replace && lstat(path.c_str(), &status) == 0) {
        if (!S_ISREG(status.st_mode))
            throw Error(EEXIST, "{}: not a regular file; choose another name", printable(path));
        check(unlink(path.c_str()), "replace " + printable(path));
    }

    // It names who talked to whom, so only its owner may read it.
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file && errno == EEXIST)
        throw Error(EEXIST, "{}: it exists; choose another name, or pass --force to replace it",
                    printable(path));
    check(file.get(), "create " + printable(path));
    return path;
}

Database& create_tables(Database& database, const Session& session)
{
    // Waiting for the disk would lose events. Never spilling keeps the file whole between commits.
    database.execute(fmt::format("PRAGMA synchronous = OFF; PRAGMA cache_spill = OFF; BEGIN;"
                                 "PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                 recording_application_id, recording_format, schema));
    Statement(database, "INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?, 0)")
        .bind(session.host, session.kernel, session.boot_id, session.sample, session.started,
              session.started, session.wall_clock_offset)
        .step();
    database.execute("COMMIT; BEGIN");
    return database;
}

std::string insert_messages(size_t rows)
{
    // OR FAIL spares SQLite the journal that undoing half a statement would need.
    std::string sql = "INSERT OR FAIL INTO messages VALUES ";
    for (size_t row = 0; row < rows; row++)
        sql += "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?),";
    sql.pop_back();
    return sql;
}

void bind_message(Statement& insert, const Message& message)
{
    insert.bind(message.id, message.flow, message.position, message.burst, message.sent,
                message.fingerprint.digest, message.fingerprint.length, message.fingerprint.ip_id,
                message.call, message.wait);
    if (const auto& nic = message.nic)
        insert.bind(nic->time, static_cast<int>(nic->quality), nic->early, nic->late);
    else
        insert.bind(nullptr, nullptr, nullptr, nullptr);
}

} // namespace

RecordingWriter::RecordingWriter(const std::string& path, bool replace, const Session& session)
    : database_(create_file(path, replace)),
      insert_flow_(create_tables(database_, session),
                   "INSERT INTO flows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
      insert_message_(database_, insert_messages(1)),
      insert_batch_(database_, insert_messages(batch_rows))
{
}

void RecordingWriter::add(const Flow& flow)
{
    insert_flow_
        .bind(flow.id, flow.netns, to_text(flow.local.address), flow.local.port,
              to_text(flow.remote.address), flow.remote.port, flow.chose_port, flow.af_xdp,
              flow.pid, flow.process)
        .step();
}

void RecordingWriter::add(const Message& message)
{
    messages_++;
    batch_.push_back(message);
    if (batch_.size() < batch_rows)
        return;
    for (const Message& row : batch_)
        bind_message(insert_batch_, row);
    insert_batch_.step();
    batch_.clear();
}

void RecordingWriter::write_pending(Nanos ended, const Counters& counters)
{
    for (const Message& row : batch_) {
        bind_message(insert_message_, row);
        insert_message_.step();
    }
    batch_.clear();

    Statement(database_, "UPDATE session SET ended_ns = ?").bind(ended).step();
    Statement count(database_, "INSERT OR REPLACE INTO counters VALUES (?, ?)");
    for (const auto& [name, value] : counters)
        count.bind(name, value).step();
}

void RecordingWriter::checkpoint(Nanos ended, const Counters& counters)
{
    write_pending(ended, counters);
    const int result = sqlite3_exec(database_.get(), "COMMIT; BEGIN", nullptr, nullptr, nullptr);
    if (result != SQLITE_OK && result != SQLITE_BUSY)
        database_.fail();
}

void RecordingWriter::finish(Nanos ended, const Counters& counters)
{
    constexpr int patience_ms = 60'000;
    sqlite3_busy_timeout(database_.get(), patience_ms);
    write_pending(ended, counters);
    database_.execute("COMMIT; PRAGMA synchronous = FULL; UPDATE session SET complete = 1");
}

} // namespace wirelat
