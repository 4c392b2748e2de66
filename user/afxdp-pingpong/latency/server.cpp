// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/system/process.hpp"

namespace wirelat {
namespace {

// It spins, because a sleep would add its wake-up to the delay.
void think(Nanos delay)
{
    const Nanos until = now() + delay;
    while (now() < until && !stop_requested())
        relax();
}

void answer(Engine& engine, Messages messages, Nanos delay, ServerResult& counts)
{
    size_t requests = 0;
    for (Message& message : messages) {
        const sockperf::Kind kind = sockperf::read_header(bytes_of(message)).kind;
        if (kind == sockperf::Kind::request) {
            sockperf::make_reply(bytes_of(message));
            std::swap(message, messages[requests++]);
        } else if (kind == sockperf::Kind::one_way || kind == sockperf::Kind::warm_up) {
            counts.one_way++;
        } else {
            counts.ignored++;
        }
    }

    const size_t together = delay == 0 ? requests : 1;
    for (size_t at = 0; at < requests; at += together) {
        if (delay != 0)
            think(delay);
        const size_t sent = engine.reply(messages.subspan(at, together));
        counts.answered += sent;
        counts.unanswered += together - sent;
    }
}

} // namespace

void run_server(const Options& options)
{
    const Rig rig(as_server(options.common));
    fmt::print(stderr, "listening on {} port {}: {}\n", rig.interface.label, options.common.port,
               rig.describe());

    std::vector<ServerResult> counts(rig.engines.size());
    const auto print_counts = [&] {
        ServerResult total{.facts = rig.facts(), .answered = rig.counts().reflected};
        for (const ServerResult& part : counts) {
            total.answered += part.answered;
            total.unanswered += part.unanswered;
            total.one_way += part.one_way;
            total.ignored += part.ignored;
        }
        print(total, options.common);
    };

    const Nanos deadline = options.common.time_limit ? now() + *options.common.time_limit : never;
    try {
        rig.cpus.run([&](uint32_t thread) {
            Engine& engine = *rig.engines[thread];
            while (!stop_requested() && (deadline == never || now() < deadline))
                answer(engine, engine.receive(signal_check_interval), options.server.delay,
                       counts[thread]);
        });
    } catch (const Error&) {
        print_counts();
        throw;
    }
    print_counts();
}

} // namespace wirelat
