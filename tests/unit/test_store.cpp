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
                      .sample = 4,
                      .started = 5,
                      .wall_clock_offset = 6};

uint64_t count_messages(const std::string& path)
{
    const RecordingReader reader(path);
    MessageCursor cursor = reader.messages();
    uint64_t count = 0;
    for (Message message; cursor.next(message);)
        count++;
    return count;
}

void write_messages(RecordingWriter& writer, uint64_t count)
{
    for (uint64_t id = writer.messages() + 1; count-- != 0; id++)
        writer.add(Message{.id = id, .flow = 1});
}

auto fields(const Message& message)
{
    const NicStamp nic = message.nic.value_or(NicStamp{.time = -1});
    return std::tuple(message.id, message.flow, message.position, message.burst, message.sent,
                      message.fingerprint.bits(), message.call, message.wait, nic.time, nic.quality,
                      nic.early, nic.late);
}

} // namespace

TEST_CASE_METHOD(ScratchFolder, "a recording gives back what was written, in order")
{
    const Flow flow{1,
                    4026531840,
                    {parse_address("2001:2::1"), 1},
                    {parse_address("198.18.0.2"), 65535},
                    true,
                    true,
                    77,
                    "'); DROP TABLE flows; --"};
    const Message with_stamp{
        2, 1, 9, 3, true, {UINT32_MAX, 1472, 65535}, 1000, NicStamp{1100, WL_BOUNDED, 7, 8}, 4};
    const Message without{.id = 1, .flow = 1};
    {
        RecordingWriter writer(file("a b?.db"), false, session);
        writer.add(flow);
        writer.add(with_stamp);
        writer.add(without);
        writer.finish(2000, {{"lost_events", 3}});
    }

    const RecordingReader reader(file("a b?.db"));
    const Session& read = reader.session();
    CHECK(std::tuple(read.host, read.boot_id, read.sample, read.started, read.ended,
                     read.complete) == std::tuple("host", "boot", 4U, 5, 2000, true));
    CHECK(reader.counters().at("lost_events") == 3);
    CHECK(reader.flows().at(0).process == flow.process);
    CHECK(reader.flows().at(0).local == flow.local);
    CHECK(reader.flows().at(0).remote == flow.remote);

    MessageCursor cursor = reader.messages();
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
            const RecordingReader in_the_way(file("a.db"));
            writer.checkpoint(10, {});
        }
        writer.checkpoint(20, {});
        write_messages(writer, 100);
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

TEST_CASE_METHOD(ScratchFolder, "a newer or a cut recording is refused with the remedy")
{
    RecordingWriter writer(file("a.db"), false, session);
    write_messages(writer, 5000);
    writer.finish(10, {});

    std::filesystem::copy(file("a.db"), file("cut.db"));
    std::filesystem::resize_file(file("cut.db"), std::filesystem::file_size(file("a.db")) / 2);
    CHECK_THROWS_WITH(count_messages(file("cut.db")), Contains("copy it again"));

    Database(file("a.db")).execute("PRAGMA user_version = 2");
    CHECK_THROWS_WITH(RecordingReader(file("a.db")), Contains("upgrade wirelat"));
}
