// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/latency/series.hpp"

namespace wirelat {

void run_ping(const Options& options)
{
    const Address address = options.traffic.peer.value_or(Address{});
    const std::string peer = to_text(address, options.common.port);
    if (is_multicast(address))
        throw Error(EINVAL, "{} is a group of hosts; give the address of one peer",
                    to_text(address));

    const Rig rig(as_client(options.common, address));
    const auto [answering, counts] =
        run_series(options, plan_points(options, rig), rig, *rig.engines[0],
                   fmt::format("{} from {}", peer, rig.interface.label));
    if (answering)
        return;

    require_link(find_interface(rig.interface.index));
    if (counts.received == 0 && counts.corrupt != 0)
        throw Error(EPROTO, "{} answers, but not as a sockperf server does; check the port", peer);
    throw Error(ETIMEDOUT,
                "{} {}; check that `afxdp-pingpong server` runs there on that port, and that no "
                "firewall or smaller MTU is in the way",
                peer, counts.received == 0 ? "does not answer" : "stopped answering");
}

} // namespace wirelat
