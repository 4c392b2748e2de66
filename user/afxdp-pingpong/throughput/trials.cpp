// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/throughput/trials.hpp"

namespace wirelat {
namespace {

std::optional<uint64_t> find_answer(Messages replies, uint64_t first_query, const Peer& peer)
{
    for (const Message& reply : replies) {
        if (sockperf::read_header(bytes_of(reply)).sequence < first_query)
            continue;
        if (const auto count = sockperf::read_answer(bytes_of(reply)))
            return count;
        throw Error(EPROTO, "{} does not say what it received; run `afxdp-pingpong sink` there",
                    to_text(peer.address, peer.port));
    }
    return std::nullopt;
}

} // namespace

Trials::Trials(const Rig& rig) : rig_(rig)
{
    for (uint32_t thread = 0; thread < rig.cpus.threads(); thread++)
        senders_.emplace_back(rig, thread);
}

uint64_t Trials::ask()
{
    constexpr int attempts = 15;
    constexpr Nanos patience = 200 * millisecond;
    Engine& engine = *rig_.engines[0];
    const Peer peer = rig_.options.engine.peer.value_or(Peer{});
    const uint64_t first_query = queries_ + 1;

    for (int attempt = 0; attempt < attempts; attempt++) {
        if (const Messages query = engine.draft(1, sockperf::query_size); !query.empty()) {
            sockperf::write_query(bytes_of(query[0]), ++queries_);
            engine.send(query, 0);
        }
        // The NIC may put the answer in any thread's queue.
        for (const Nanos until = now() + patience; now() < until;)
            for (const auto& reader : rig_.engines)
                if (const auto count = find_answer(reader->receive(millisecond), first_query, peer))
                    return *count;
    }
    throw Error(ETIMEDOUT,
                "{} does not answer; check that `afxdp-pingpong sink` runs there on that port",
                to_text(peer.address, peer.port));
}

Trial Trials::run(const SendPlan& plan)
{
    const uint64_t before = ask();
    std::vector<Gauge> gauges(senders_.size());
    const Nanos start = now();
    rig_.cpus.run([&](uint32_t thread) { senders_[thread].run(plan, start, gauges[thread]); });

    Trial trial{.rate = plan.load.per_second};
    for (const Gauge& gauge : gauges) {
        trial.sent += gauge.read().messages;
        trial.elapsed = std::max(trial.elapsed, gauge.read().last - start);
    }

    // Other flows may still be in queues when the first has its answer.
    constexpr Nanos settling = 20 * millisecond;
    for (uint64_t count = ask() - before; count != trial.received; count = ask() - before) {
        trial.received = count;
        if (count > trial.sent)
            throw Error(EBUSY, "the sink counts more than was sent; stop its other senders");
        if (count < trial.sent)
            sleep_for(settling);
    }
    return trial;
}

} // namespace wirelat
