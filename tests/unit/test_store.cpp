// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "trace/store/reader.hpp"
#include "trace/store/writer.hpp"

#include <fstream>

using namespace wirelat;
using Catch::Contains;

namespace {

const Session session{.host = "host",
                      .kernel = "6.1",
                      .boot_id = "boot",
                      .run = 4,
                      .started = 5,
                      .wall_clock_offset = 6};

uint64_t count_messages(const std::string& path)
{
    const RecordingReader reader(path);
    auto cursor = reader.messages();
    uint64_t count = 0;
    for (Message message; cursor.next(message);)
        count++;
    return count;
}

void write_messages(RecordingWriter& writer, uint64_t count, uint64_t first_id = 1)
{
    for (uint64_t id = first_id; count-- != 0; id++)
        writer.add(Message{.id = id, .flow = 1});
}

auto fields(const Message& message)
{
    const NicStamp nic = message.nic.value_or(NicStamp{.early = -1});
    return std::tuple(message.id, message.flow, message.flags, message.name(false), message.size,
                      message.after, message.call, message.stages, nic.quality, nic.early,
                      nic.late);
}

} // namespace

TEST_CASE_METHOD(ScratchFolder, "a recording gives back what was written, in order")
{
    const Flow flow{.id = 1,
                    .netns = 4026531840,
                    .local = {parse_address("2001:2::1"), 1},
                    .remote = {parse_address("198.18.0.2"), 65535},
                    .process = "'); DROP TABLE flows; --"};
    const Message with_stamp{2,
                             1,
                             7,
                             UINT32_MAX,
                             1472,
                             2000,
                             65535,
                             9,
                             1000,
                             NicStamp{WL_BOUNDED, 7, 8},
                             {1, 2, 3, 4, 5}};
    const Accounts accounts{{{"lost_events", 3}}, {{{"NO_SOCKET", "udp", "::1", "::2", 9}, 4}}};
    const Message without{.id = 1, .flow = 1};
    {
        RecordingWriter writer(file("a b?.db"), false, session);
        writer.add(flow);
        writer.add(with_stamp);
        writer.add(without);
        writer.add(SampleStep{100, 8});
        writer.add(SampleStep{200, 2});
        writer.finish(2000, accounts);
    }

    const RecordingReader reader(file("a b?.db"));
    const Session& read = reader.session();
    CHECK(std::tuple(read.host, read.boot_id, read.run, read.started, read.ended, read.complete) ==
          std::tuple("host", "boot", 4, 5, 2000, true));
    CHECK(reader.accounts().gaps == accounts.gaps);
    CHECK(reader.accounts().drops == accounts.drops);
    CHECK(reader.sample_during(150, 250) == 8);
    CHECK(reader.sample_during(200, 250) == 2);
    CHECK(reader.flows().at(0).process == flow.process);
    CHECK(reader.flows().at(0).local == flow.local);
    CHECK(reader.flows().at(0).remote == flow.remote);

    auto cursor = reader.messages();
    Message message;
    for (const Message& expected : {without, with_stamp}) {
        REQUIRE(cursor.next(message));
        CHECK(fields(message) == fields(expected));
    }
    CHECK_FALSE(cursor.next(message));
}

TEST_CASE_METHOD(ScratchFolder, "an unfinished recording keeps what was checkpointed")
{
    {
        RecordingWriter writer(file("a.db"), false, session);
        write_messages(writer, 100);
        {
            Database in_the_way(file("a.db"));
            in_the_way.execute("BEGIN; SELECT * FROM session");
            writer.checkpoint(10, {});
        }
        writer.checkpoint(20, {});
        write_messages(writer, 100, 101);
    }
    CHECK(count_messages(file("a.db")) == 100);
    CHECK_FALSE(RecordingReader(file("a.db")).session().complete);
}

TEST_CASE_METHOD(ScratchFolder, "nothing is overwritten unasked")
{
    std::ofstream(file("a.db")) << "precious";
    CHECK_THROWS_WITH(RecordingWriter(file("a.db"), false, session), Contains("--force"));
    CHECK(std::filesystem::file_size(file("a.db")) == 8);
    CHECK_THROWS_WITH(RecordingWriter(file(""), true, session), Contains("not a regular file"));

    RecordingWriter(file("a.db"), true, session).finish(10, {});
    CHECK(count_messages(file("a.db")) == 0);
}

TEST_CASE_METHOD(ScratchFolder, "a file that is no recording is named as such")
{
    std::ofstream(file("empty")) << "";
    std::ofstream(file("text")) << std::string(5000, 'x');
    std::ofstream(file("other.db")) << "";
    Database(file("other.db")).execute("CREATE TABLE messages (id)");
    for (const char* name : {"empty", "text", "other.db", ""})
        CHECK_THROWS_WITH(RecordingReader(file(name)), Contains("not a recording"));
    CHECK_THROWS_WITH(RecordingReader(file("missing")), Contains("No such file"));
}

TEST_CASE_METHOD(ScratchFolder, "a cut recording keeps its start, and a newer one is refused")
{
    RecordingWriter writer(file("a.db"), false, session);
    write_messages(writer, 6000);
    writer.finish(10, {});

    std::filesystem::copy(file("a.db"), file("cut.db"));
    const uintmax_t half = std::filesystem::file_size(file("a.db")) / 2;
    for (uintmax_t size = half; size > half - 20'000; size -= 499) {
        std::filesystem::resize_file(file("cut.db"), size);
        CHECK(count_messages(file("cut.db")) > 1000);
    }
    std::filesystem::resize_file(file("cut.db"), 200);
    CHECK_THROWS_WITH(count_messages(file("cut.db")), Contains("copy it again"));

    Database(file("a.db")).execute("PRAGMA user_version = 2");
    CHECK_THROWS_WITH(RecordingReader(file("a.db")), Contains("upgrade wirelat"));
}

TEST_CASE_METHOD(ScratchFolder, "slow messages come back as written, over several pages")
{
    Session looking = session;
    looking.slow_rule = {.threshold = 1000, .every_message = true};
    std::vector<SlowMessage> written;
    RecordingWriter writer(file("a.db"), false, looking);
    for (Nanos call = 0; call < 20'001; call++)
        writer.add(written.emplace_back(SlowMessage{.flow = 1,
                                                    .sent = call % 2 == 0,
                                                    .size = 9,
                                                    .call = call,
                                                    .stages = {1, 2, 3, 4, 5},
                                                    .lost = 6,
                                                    .stalled = 7,
                                                    .cause = static_cast<Cause>(1 + call % 8),
                                                    .culprit = "=<b>'\"\x1b\xff",
                                                    .explained = 8}));
    writer.finish(10, {});

    const RecordingReader reader(file("a.db"));
    std::vector<SlowMessage> read;
    reader.for_each_slow_message([&](const SlowMessage& slow) { read.push_back(slow); });
    CHECK((read == written));
    CHECK(reader.session().slow_rule.value_or(SlowRule{}).threshold == 1000);
}

TEST_CASE_METHOD(ScratchFolder, "a recording without the tables of slow messages opens whole")
{
    std::ofstream(file("a.db")) << "";
    Database(file("a.db")).execute(R"(
        PRAGMA application_id = 0x574c4154; PRAGMA user_version = 1;
        CREATE TABLE session (
            host, kernel, boot_id, run_ns, started_ns, ended_ns, wall_clock_offset_ns, complete);
        CREATE TABLE samples (since_ns, one_in);
        CREATE TABLE flows (
            id INTEGER PRIMARY KEY, netns, is_tcp, local_address, local_port, remote_address,
            remote_port, serves, af_xdp, pid, process);
        CREATE TABLE messages (
            id INTEGER PRIMARY KEY, flow, flags, key, length, size, ip_id, after, call_ns,
            stage1_ns, stage2_ns, stage3_ns, stage4_ns, stage5_ns,
            nic_quality, nic_early_ns, nic_late_ns);
        CREATE TABLE counters (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
        CREATE TABLE drops (reason, protocol, source, destination, port, packets);
        INSERT INTO session VALUES ('host', '6.1', 'boot', 4, 5, 900, 6, 1);
        INSERT INTO samples VALUES (5, 4);
        INSERT INTO flows VALUES (1, 7, 0, '198.18.0.1', 1, '198.18.0.2', 2, 0, 0, 3, 'ping');
        INSERT INTO messages VALUES (1, 1, 1, 8, 9, 9, 0, 0, 100, 1, 0, 2, 0, 0, 1, 0, 3),
                                    (2, 1, 4, 8, 9, 9, 0, 8, 200, 1, 2, 3, 4, 5, 2, 0, 0);
        INSERT INTO counters VALUES ('lost_events', 3);
        INSERT INTO drops VALUES ('NO_SOCKET', 'udp', '::1', '::2', 9, 4);)");

    const RecordingReader reader(file("a.db"));
    reader.for_each_slow_message([](const SlowMessage&) { FAIL(); });
    CHECK_FALSE(reader.session().slow_rule);
    CHECK(reader.flows().at(0).process == "ping");
    CHECK(reader.sample_during(100, 200) == 4);
    CHECK(reader.accounts().gaps.at("lost_events") == 3);
    CHECK(reader.accounts().drops.size() == 1);
    CHECK(count_messages(file("a.db")) == 2);
    CHECK_FALSE(reader.is_damaged());
}
