// SPDX-License-Identifier: MIT
// One-way times between two ports of this host, which need no address and no route.
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/latency/series.hpp"

namespace wirelat {
namespace {

struct Ends {
    CommonOptions out;
    CommonOptions in;
};

/// The addresses are from the range that is set aside for benchmarks, and never reach the kernel.
void address_frames(Ends& ends, const Interface& to, bool is_same)
{
    const Address destination = parse_address("198.19.255.2");
    ends.out.engine.plan.stand_in = is_same ? destination : parse_address("198.19.255.1");
    ends.out.engine.plan.udp_port = is_same ? ends.out.port : 0;
    ends.out.engine.peer = Peer{destination, ends.out.port, to.mac};
    ends.in.engine.plan.stand_in = destination;
}

/// The kernel keeps what is sent to its own address off the wire, and drops IPv4 that comes from
/// one. Neither holds for a link-local IPv6 group.
void address_datagrams(Ends& ends)
{
    const Address group = parse_address("ff12::776c");
    ends.out = as_client(ends.out, group);
    ends.in.engine.plan.group = group;
}

} // namespace

void run_loopback(const Options& options)
{
    const Interface from = find_interface(options.common.engine.plan.interface);
    const Interface to = options.loopback.to.empty() ? from : find_interface(options.loopback.to);
    const bool is_same = from.index == to.index;
    const bool on_sockets = options.common.engine.kind == EngineKind::udp;

    Ends ends{options.common, as_server(options.common)};
    ends.in.engine.plan.interface = to.name;
    if (on_sockets)
        address_datagrams(ends);
    else
        address_frames(ends, to, is_same);
    if (is_same)
        ends.in.nic = {};

    const Rig out(ends.out);
    const auto in = is_same && !on_sockets ? nullptr : std::make_unique<Rig>(ends.in);
    std::vector<PingPlan> plans = plan_points(options, out);
    for (PingPlan& plan : plans)
        plan.loopback = options.loopback;

    if (run_series(options, plans, out, *(in ? *in : out).engines[0],
                   fmt::format("{} to {}", from.label, to.label))
            .answering)
        return;
    if (is_same)
        throw Error(ETIMEDOUT,
                    "{0}: its frames do not come back; fit a loopback plug, turn loopback on with "
                    "`wirelat port`, or name the port that it is cabled to with --to",
                    from.label);
    throw Error(ETIMEDOUT, "frames from {} do not reach {}; check the cable and both MTUs",
                from.label, to.label);
}

} // namespace wirelat
