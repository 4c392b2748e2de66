// SPDX-License-Identifier: MIT
#include "trace/store/reader.hpp"

#include "user/system/text.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace wirelat {
namespace {

/// Thirty-six years of uptime. With every time below it, no sum of them overflows.
constexpr Nanos latest_time = Nanos{1} << 60;

void bound(std::same_as<Nanos> auto&... times)
{
    ((times = std::clamp<Nanos>(times, 0, latest_time)), ...);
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

} // namespace

bool MessageCursor::next(Message& message)
{
    if (!select_.step())
        return false;
    select_.read(message.id, message.flow, message.position, message.burst, message.sent,
                 message.fingerprint.digest, message.fingerprint.length, message.fingerprint.ip_id,
                 message.call, message.wait);
    bound(message.call, message.wait);

    message.nic.reset();
    if (!select_.next_is_null()) {
        NicStamp& nic = message.nic.emplace();
        unsigned quality = 0;
        select_.read(nic.time, quality, nic.early, nic.late);
        bound(nic.time, nic.early, nic.late);
        nic.quality = static_cast<wl_quality>(std::min<unsigned>(quality, WL_ABSENT));
    }
    return true;
}

RecordingReader::RecordingReader(const std::string& path) : database_(regular_file(path))
{
    // A file from elsewhere may hide endless queries behind views.
    constexpr int patience_ms = 5'000;
    sqlite3_busy_timeout(database_.get(), patience_ms);
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);

    // One transaction sees one state of a file that is still being recorded.
    database_.execute("PRAGMA query_only = ON; BEGIN");
    check_format();
    read_session();
    read_flows();

    Statement select(database_, "SELECT name, value FROM counters");
    for (std::string name; select.step();) {
        select.read(name);
        select.read(counters_[name]);
    }
}

int64_t RecordingReader::number(const std::string& sql) const
{
    Statement select(database_, sql);
    int64_t value = 0;
    if (select.step())
        select.read(value);
    return value;
}

void RecordingReader::check_format() const
{
    if (number("PRAGMA application_id") != recording_application_id)
        throw Error(EINVAL, "{}: not a recording; make one with `latency-breakdown record`",
                    label());
    if (const int64_t format = number("PRAGMA user_version"); format != recording_format)
        throw Error(EPROTO,
                    "{}: recorded in format {}, and this version reads format {}; upgrade wirelat",
                    label(), format, recording_format);
}

void RecordingReader::read_session()
{
    Statement select(database_, "SELECT host, kernel, boot_id, sample, started_ns, ended_ns,"
                                " wall_clock_offset_ns, complete FROM session");
    if (!select.step())
        fail_as_damaged("it has no session");
    select.read(session_.host, session_.kernel, session_.boot_id, session_.sample, session_.started,
                session_.ended, session_.wall_clock_offset, session_.complete);
    bound(session_.started, session_.ended);
    session_.wall_clock_offset =
        std::clamp(session_.wall_clock_offset, -latest_time, 3 * latest_time);
    if (session_.sample == 0)
        fail_as_damaged("its sample is 0");
}

void RecordingReader::read_flows()
{
    Statement select(database_, "SELECT id, netns, local_address, local_port, remote_address,"
                                " remote_port, chose_port, af_xdp, pid, process FROM flows");
    while (select.step()) {
        Flow& flow = flows_.emplace_back();
        std::string local;
        std::string remote;
        select.read(flow.id, flow.netns, local, flow.local.port, remote, flow.remote.port,
                    flow.chose_port, flow.af_xdp, flow.pid, flow.process);
        try {
            flow.local.address = parse_address(local);
            flow.remote.address = parse_address(remote);
        } catch (const Error&) {
            fail_as_damaged("a flow has no valid address");
        }
    }
}

uint64_t RecordingReader::last_message_id() const
{
    return number("SELECT max(id) FROM messages");
}

MessageCursor RecordingReader::messages(uint64_t one_in) const
{
    const std::string filter =
        one_in == 1 ? "" : fmt::format("WHERE (digest + ip_id) % {} = 0", one_in);
    return MessageCursor(Statement(
        database_, fmt::format("SELECT id, flow, position, burst, sent, digest, length, ip_id,"
                               " call_ns, wait_ns, nic_ns, nic_quality, nic_early_ns, nic_late_ns"
                               " FROM messages {} ORDER BY id",
                               filter)));
}

void RecordingReader::fail_as_damaged(std::string_view how) const
{
    throw Error(EIO, "{}: the recording is damaged ({}); copy it again", label(), how);
}

} // namespace wirelat
