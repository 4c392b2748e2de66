// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/run/host_settings.hpp"
#include "user/afxdp-pingpong/run/threads.hpp"
#include "user/afxdp-pingpong/traffic/wire.hpp"
#include "user/doctor/doctor.hpp"
#include "user/tuning/changes.hpp"

namespace wirelat {

/// What a run was made with, as read back.
struct RunFacts {
    EngineFacts engine;
    std::vector<unsigned> cpus;
    HostSettings host;
    std::vector<Finding> findings;
};

void apply(const NicOptions& options, Changes& changes);

/// All that a run holds on one interface: its CPUs, the NIC's settings and the engines.
class Rig {
public:
    explicit Rig(const CommonOptions& common);

    /// Throws unless a message of `size` bytes can go to the peer.
    void require_fits(uint32_t size) const;

    [[nodiscard]] bool is_ipv4() const;

    /// The load of messages of these sizes at this rate.
    [[nodiscard]] Load load(Load shape, const Rate& rate, const sockperf::Sizes& sizes) const;

    /// Also prints what the user should know of it, such as faults of the host.
    [[nodiscard]] RunFacts facts() const;
    [[nodiscard]] EngineCounts counts() const;
    [[nodiscard]] std::string describe() const;

    const CommonOptions options;
    const Interface interface;
    const Interface nic; ///< the same, unless that is a VLAN
    const Cpus cpus;
    const Wire wire;

private:
    Changes changes_; ///< before the engines, so that it is undone after they close
    std::string steering_;

public:
    const Engines engines;

private:
    Engines open();

    const HostSettings host_;
};

/// The options of a client of `peer`, and of a server.
CommonOptions as_client(CommonOptions common, const Address& peer);
CommonOptions as_server(CommonOptions common);

} // namespace wirelat
