// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"
#include "user/system/error.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace wirelat {
namespace {

struct ServerCounts {
    uint64_t answered = 0;
    uint64_t unanswered = 0; ///< requests whose reply could not be sent
    uint64_t one_way = 0;
    uint64_t ignored = 0;
};

// It spins, because a sleep would add its wake-up to the delay.
void think(Nanos delay)
{
    const Nanos until = now() + delay;
    while (now() < until && !stop_requested())
        relax();
}

void handle(Engine& engine, Engine::Bytes message, Nanos delay, ServerCounts& counts)
{
    switch (sockperf::classify(message)) {
    case sockperf::Kind::request:
        if (delay != 0)
            think(delay);
        sockperf::make_reply(message);
        (engine.reply() ? counts.answered : counts.unanswered)++;
        break;
    case sockperf::Kind::one_way:
        counts.one_way++;
        break;
    case sockperf::Kind::foreign:
        counts.ignored++;
        break;
    }
}

void print_counts(const Engine& engine, const ServerCounts& counts, bool as_json)
{
    if (as_json) {
        fmt::print("{}", json_text({{"schema", json_schema},
                                    {"mode", engine.mode()},
                                    {"busy_polling", engine.is_busy_polling()},
                                    {"answered", counts.answered},
                                    {"unanswered", counts.unanswered},
                                    {"one_way", counts.one_way},
                                    {"ignored", counts.ignored}}));
        return;
    }
    fmt::print("{} answered, {} unanswered, {} one-way, {} ignored\n",
               format_count(counts.answered), format_count(counts.unanswered),
               format_count(counts.one_way), format_count(counts.ignored));
}

} // namespace

void run_server(const CommonOptions& common, const ServerOptions& options)
{
    const auto engine = open_engine(common.engine, common.port);
    fmt::print(stderr, "listening on {} port {}: {}\n", printable(common.engine.interface),
               common.port, engine->describe());

    ServerCounts counts;
    const Nanos deadline = common.time_limit ? now() + *common.time_limit : never;
    try {
        while (!stop_requested() && (deadline == never || now() < deadline)) {
            if (const auto message = engine->receive(signal_check_interval))
                handle(*engine, *message, options.delay, counts);
        }
    } catch (const Error&) {
        print_counts(*engine, counts, common.json);
        throw;
    }
    note_idle_busy_polling(common.engine, *engine);
    print_counts(*engine, counts, common.json);
}

} // namespace wirelat
