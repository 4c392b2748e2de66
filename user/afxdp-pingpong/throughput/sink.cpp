// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/afxdp-pingpong/throughput/meter.hpp"
#include "user/libwirelat/frame.hpp"
#include "user/system/process.hpp"

namespace wirelat {
namespace {

/// One thread of a sink. It answers requests too, so that a client can time them under load.
class Receiver {
public:
    Receiver(const Rig& rig, uint32_t thread, Meter& meter, Nanos opened)
        : rig_(rig), engine_(*rig.engines[thread]), meter_(meter), gauge_(meter.gauge(thread)),
          sequences_(opened)
    {
    }

    void run(Nanos deadline, uint64_t count)
    {
        // How long a flow is watched before its pace is trusted.
        constexpr Nanos settling = 100 * millisecond;
        Nanos time = now();
        Nanos settled = time;
        while (!stop_requested() && time < deadline && !has_all(count, time)) {
            time = take(std::min(signal_check_interval, deadline - time));
            if (time - settled >= settling)
                sequences_.settle(std::exchange(settled, time));
            show();
        }

        // What has already arrived was not lost. A stream that goes on must not keep us here.
        const Nanos until = time + 20 * millisecond;
        for (uint64_t before = UINT64_MAX;
             count == UINT64_MAX && before != traffic_.messages && time < until;) {
            before = traffic_.messages;
            time = take(0);
        }
        sequences_.settle(never);
        show();
    }

private:
    [[nodiscard]] uint64_t received() const
    {
        const Traffic all = meter_.traffic();
        return all.messages - all.sequences.duplicate;
    }

    /// Or all that will come, since the stream has stopped for far longer than its pace explains.
    [[nodiscard]] bool has_all(uint64_t count, Nanos time) const
    {
        if (count == UINT64_MAX)
            return false;
        const Traffic all = meter_.traffic();
        if (all.messages - all.sequences.duplicate >= count)
            return true;
        return all.messages > 1 &&
               time - all.last > 3 * second + 20 * ((all.last - all.first) /
                                                    static_cast<Nanos>(all.messages - 1));
    }

    void show()
    {
        traffic_.sequences = sequences_.counts();
        traffic_.sequences.untracked += unsequenced_;
        traffic_.flows = sequences_.flows();
        gauge_.show(traffic_);
    }

    /// Returns the time.
    Nanos take(Nanos timeout)
    {
        const Messages messages = engine_.receive(timeout);
        const Nanos time = now();
        const uint64_t before = traffic_.messages;
        size_t requests = 0;
        for (Message& message : messages) {
            const sockperf::Header header = sockperf::read_header(bytes_of(message));
            // No reply can come from a group.
            const bool is_request = header.kind == sockperf::Kind::request &&
                                    !is_multicast(to_address(message.path.local_address));
            if (is_request && sockperf::is_query(bytes_of(message))) {
                show();
                sockperf::answer_query(bytes_of(message), received());
            } else {
                count(message, header, time);
            }
            if (is_request) {
                sockperf::make_reply(bytes_of(message));
                std::swap(message, messages[requests++]);
            }
        }
        if (requests != 0)
            engine_.reply(messages.first(requests));

        if (traffic_.messages != before)
            traffic_.last = time;
        if (traffic_.messages != before && before == 0) {
            traffic_.first = time;
            traffic_.at_first = traffic_.messages;
        }
        return time;
    }

    void count(const Message& message, const sockperf::Header& header, Nanos time)
    {
        const Address source = to_address(message.path.remote_address);
        traffic_.messages++;
        traffic_.payload_bytes += message.length;
        traffic_.wire_bytes += rig_.wire.bytes(message.length, is_ipv4(source));
        if (header.kind == sockperf::Kind::one_way || header.kind == sockperf::Kind::request)
            sequences_.add(source, message.path.remote_port, header.sequence, time);
        else
            unsequenced_++;
    }

    const Rig& rig_;
    Engine& engine_;
    Meter& meter_;
    Gauge& gauge_;
    Sequences sequences_;
    Traffic traffic_;
    uint64_t unsequenced_ = 0;
};

} // namespace

void run_sink(const Options& options)
{
    Output output(options.common);
    CommonOptions common = as_server(options.common);
    common.engine.job = Job::receive;
    const Rig rig(common);
    const Nanos opened = now();
    Meter meter(rig, options.stream.interval, true);

    const auto& group = common.engine.plan.group;
    const std::string subject = fmt::format("{} port {}{}", rig.interface.label, common.port,
                                            group ? " and group " + to_text(*group) : "");
    fmt::print(stderr, "listening on {}: {}\n", subject, rig.describe());

    std::exception_ptr failure;
    try {
        rig.cpus.run([&](uint32_t thread) {
            Receiver(rig, thread, meter, opened)
                .run(common.time_limit ? opened + *common.time_limit : never,
                     options.traffic.count.value_or(UINT64_MAX));
        });
    } catch (const Error&) {
        failure = std::current_exception(); // The results so far come first.
    }
    StreamResult result = meter.finish();
    result.subject = subject;
    output.publish(result);
    if (failure)
        std::rethrow_exception(failure);
}

} // namespace wirelat
