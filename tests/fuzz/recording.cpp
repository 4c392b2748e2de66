// SPDX-License-Identifier: MIT
// Two sound recordings get their cells, rows, tables and pages changed, and are reported on in
// every form. Random bytes alone would seldom get past SQLite.
#include "tests/fuzz/support.hpp"
#include "trace/pictures/pictures.hpp"
#include "trace/report/csv.hpp"
#include "trace/store/writer.hpp"

#include <nlohmann/json.hpp>

#include <sstream>

using namespace wirelat;

namespace {

constexpr uint32_t exchanges = 120;
constexpr uint32_t message_size = 100;

std::string content_of(const std::string& path)
{
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

/// The odd exchanges are on TCP, and every seventh is slow.
Message make_message(uint32_t number, bool is_reply, bool sent)
{
    const bool is_tcp = number % 2 != 0;
    const Nanos wake_up = number % 7 == 0 ? 300 * microsecond : 1000 + number;
    const uint32_t request = is_tcp ? number / 2 * message_size : 2 * number;
    const uint32_t reply = request + 1'000'001;
    Message message{.id = 2 * number + 1,
                    .flow = is_tcp ? 2U : 1U,
                    .flags = Message::sent | Message::follows,
                    .key = request,
                    .length = message_size,
                    .size = message_size,
                    .after = reply,
                    .call = second + number * millisecond,
                    .nic = NicStamp{.quality = WL_BOUNDED, .late = 500, .cpu = 0, .queue = 0},
                    .stages = {1000, 1000, 1000, 1000},
                    .reader_cpu = 1};
    if (is_reply) {
        message.id++;
        message.key = reply;
        message.after = request + (is_tcp ? message_size : 0);
        message.call += wake_up + 20'000;
    }
    if (!sent) {
        message.flags = Message::follows;
        message.stages = {1000, 1000, 1000, wake_up, 1000};
        message.call += wake_up + 15'000;
    }
    return message;
}

void add_exchange(RecordingWriter& writer, bool serves, uint32_t number)
{
    for (const bool is_reply : {false, true}) {
        const Message message = make_message(number, is_reply, is_reply == serves);
        writer.add(message);
        if (message.in_host() < 100 * microsecond)
            continue;
        SlowMessage slow{.flow = message.flow, .call = message.call, .stages = message.stages};
        slow.cause = static_cast<Cause>(number % causes.size());
        slow.culprit = "backup";
        slow.explained = message.stages[receive_stage::wake_up];
        writer.add(slow);
    }
}

std::string sound_recording(bool serves)
{
    const std::string path = scratch_file("sound", "");
    RecordingWriter writer(
        path, true,
        {.boot_id = serves ? "server" : "client", .slow_rule = SlowRule{100 * microsecond}});
    writer.add(SampleStep{0, 1});
    const Endpoint client{parse_address("198.18.0.1"), 60000};
    const Endpoint server{parse_address("198.18.0.2"), 2000};
    for (const bool is_tcp : {false, true})
        writer.add(Flow{.id = is_tcp ? 2U : 1U,
                        .is_tcp = is_tcp,
                        .local = serves ? server : client,
                        .remote = serves ? client : server,
                        .serves = serves,
                        .process = "name"});
    for (uint32_t number = 0; number < exchanges; number++)
        add_exchange(writer, serves, number);
    writer.finish(2 * second,
                  {.gaps = {{gap::never_read.name, 3}},
                   .drops = {{{"SOCKET_RCVBUFF", "udp", "198.18.0.1", "198.18.0.2", 2000}, 3}}});
    return content_of(path);
}

std::string column_of(const Database& database, const char* table, Input& input)
{
    std::vector<std::string> columns;
    for (Statement select(database, fmt::format("SELECT name FROM pragma_table_info('{}')", table));
         select.step();)
        select.read(columns.emplace_back());
    return columns.empty() ? "" : input.among(columns);
}

/// As SQL.
std::string make_value(const std::string& column, Input& input)
{
    switch (input.below(8)) {
    case 0:
        return fmt::format("{} + {}", column, input.integer());
    case 1:
        return fmt::format("{} * {}", column, input.integer());
    case 2:
        return fmt::format("rowid * {} % {}", input.integer(), input.integer());
    case 3:
        return fmt::format("x'{:016x}'", input.take<uint64_t>());
    case 4: {
        constexpr std::array odd{"NULL",  "''",          "1e300", "'client'",
                                 "'::1'", "'224.0.0.1'", "'<b>'"};
        return input.among(odd);
    }
    case 5:
        return std::to_string(input.below(32));
    default:
        return std::to_string(input.integer());
    }
}

std::string make_edit(const Database& database, Input& input)
{
    constexpr std::array tables{"messages", "messages",  "messages", "slow_messages", "flows",
                                "session",  "slow_rule", "samples",  "counters",      "drops"};
    const char* table = input.among(tables);
    const std::string column = column_of(database, table, input);
    const size_t stride = size_t{1} << input.below(10);
    const std::string rows =
        stride == 1 ? "" : fmt::format("WHERE rowid % {} = {}", stride, input.below(stride));
    switch (input.below(32)) {
    case 1:
        return fmt::format("DROP TABLE {}", table);
    case 2:
    case 3:
        return fmt::format("DELETE FROM {} {}", table, rows);
    case 4:
        return fmt::format("INSERT INTO samples VALUES ({}, {})", input.integer(), input.integer());
    default:
        return fmt::format("UPDATE OR IGNORE {} SET {} = {} {}", table, column,
                           make_value(column, input), rows);
    }
}

void edit_rows(const std::vector<std::string>& paths, Input& input)
{
    std::deque<Database> databases(paths.begin(), paths.end());
    for (Database& database : databases)
        database.execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF");
    for (size_t edits = input.below(12); edits != 0; edits--) {
        const size_t spared = input.below(databases.size() + 1);
        const std::string sql = make_edit(databases[0], input);
        for (size_t index = 0; index < databases.size(); index++)
            if (index != spared) // One that SQLite refuses is no edit.
                sqlite3_exec(databases[index].get(), sql.c_str(), nullptr, nullptr, nullptr);
    }
}

void report(const std::vector<std::string>& paths, Input& input)
{
    Analysis analysis(paths);
    CsvPrinter csv(analysis.context(),
                   input.below(2) == 0 ? CsvRows::exchanges : CsvRows::messages);
    Album album;
    const bool against_itself = input.below(8) == 1;
    const Findings findings = analysis.run(
        {&csv, &album}, against_itself ? std::optional(read_baseline(paths)) : std::nullopt);

    std::string text = findings_text(findings);
    std::erase(text, '\n');
    expect(printable(text) == text, "the text is safe to print");
    const size_t other_form = input.below(8);
    if (other_form == 1)
        expect(nlohmann::json::accept(findings_json(findings)), "the JSON is JSON");
    if (findings.breakdown.messages() + findings.breakdown.round_trips.count == 0)
        return;
    if (other_form == 2)
        findings_page(findings, album);
    if (other_form == 3)
        expect(
            nlohmann::json::accept(findings_timeline(findings, album, analysis.context().clocks)),
            "the timeline is JSON");
}

std::array<std::string, 2> sound_recordings()
{
    std::array contents{sound_recording(false), sound_recording(true)};
    Analysis analysis({scratch_file("client", contents[0]), scratch_file("server", contents[1])});
    expect(analysis.run().breakdown.round_trips.count >= exchanges - 2, "the sound ones join");
    return contents;
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size)
{
    static const std::array sound = sound_recordings();
    Input input(data, size);
    std::vector paths{scratch_file("client", sound[0]), scratch_file("server", sound[1])};
    edit_rows(paths, input);
    if (input.below(4) == 1) {
        std::string pages = content_of(paths[0]);
        damage(pages, input);
        scratch_file("client", pages);
    }
    if (input.below(4) == 1)
        paths = {input.among(paths)};

    refusing_cleanly([&] { report(paths, input); });
    return 0;
}
