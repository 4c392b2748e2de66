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
    write_messages(writer, 5000);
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
