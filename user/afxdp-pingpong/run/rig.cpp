// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/run/rig.hpp"

#include "user/system/ethtool.hpp"
#include "user/tuning/flow_steering.hpp"

namespace wirelat {
namespace {

Wire wire_of(const Interface& interface, const EngineOptions& options)
{
    const auto link = query_link_mode(interface);
    const auto carrier = options.kind == EngineKind::tcp ? Wire::Carrier::tcp : Wire::Carrier::udp;
    return {interface, options.plan.is_raw() ? Wire::Carrier::frames : carrier,
            link ? link->speed * 1e6 : 0};
}

} // namespace

void apply(const NicOptions& options, Changes& changes)
{
    if (options.rx_usecs) {
        changes.set("adaptive-rx", "0");
        changes.set("rx-usecs", std::to_string(*options.rx_usecs));
    }
    if (options.irq_deferral) {
        changes.set("gro_flush_timeout", std::to_string(*options.irq_deferral));
        changes.set("napi_defer_hard_irqs", *options.irq_deferral != 0 ? "2" : "0");
    }
}

Rig::Rig(const CommonOptions& common)
    : options(common), interface(find_interface(common.engine.plan.interface)),
      nic(nic_beneath(interface)), cpus(common, nic), wire(wire_of(interface, common.engine)),
      changes_(nic), engines(open()), host_(read_host_settings(nic, cpus.workers()))
{
}

// Settings come first, since many drivers restart their queues for them.
Engines Rig::open()
{
    EngineOptions engine = options.engine;
    engine.plan.threads = cpus.threads();
    apply(options.nic, changes_);

    // Kernel sockets divide the flows among themselves, wherever they arrive.
    if (!engine.peer && !engine.is_on_sockets() && cpus.threads() > 1 &&
        cpus.threads() <= query_nic(nic).rx_queues)
        steering_ = spread_flows(changes_, options.port, cpus.threads());

    if (interface.carrier)
        await_carrier(interface);
    return open_engines(engine);
}

bool Rig::is_ipv4() const
{
    return !options.engine.peer || wirelat::is_ipv4(options.engine.peer->address);
}

void Rig::require_fits(uint32_t size) const
{
    const uint32_t most = engines[0]->max_payload(is_ipv4());
    if (size <= most)
        return;
    if (most + ip_and_udp_size(is_ipv4()) < interface.mtu)
        throw Error(EMSGSIZE,
                    "{} bytes do not fit one AF_XDP frame; pass -s {} or less, or --engine udp",
                    size, most);
    throw Error(EMSGSIZE,
                "{}: {} bytes and their headers are over its MTU of {}; pass -s {} or less",
                interface.label, size, interface.mtu, most);
}

Load Rig::load(Load shape, const Rate& rate, const sockperf::Sizes& sizes) const
{
    shape.per_second = wire.per_second(rate, wire.mean_bytes(sizes.least, sizes.most, is_ipv4()));
    return shape;
}

RunFacts Rig::facts() const
{
    RunFacts facts{.engine = engines[0]->facts(), .cpus = cpus.workers(), .host = host_};
    for (const auto& engine : std::span(engines).subspan(1)) {
        const EngineFacts other = engine->facts();
        facts.engine.busy_polling |= other.busy_polling;
        facts.engine.refused |= other.refused;
        facts.engine.rejected += other.rejected;
        facts.engine.rejection = std::max(facts.engine.rejection, other.rejection);
        facts.engine.bad_checksums += other.bad_checksums;
    }
    if (options.engine.plan.wait == WIRELAT_WAIT_BUSY_POLL && !facts.engine.busy_polling)
        fmt::print(stderr, "busy polling was not in force: no packet came with a NAPI id\n");
    if (facts.engine.rejected != 0)
        fmt::print(
            stderr,
            "the kernel would not send {} of the messages: {}; check the route and the firewall\n",
            format_count(facts.engine.rejected), error_text(facts.engine.rejection));

    const Examination examination{.interface = interface.name,
                                  .cpus = to_set(cpus.workers()),
                                  .profile = options.engine.job == Job::exchange
                                                 ? TuningProfile::latency
                                                 : TuningProfile::throughput};
    facts.findings = findings_that_bear(examination);
    mention(facts.findings, examination);
    return facts;
}

EngineCounts Rig::counts() const
{
    EngineCounts total;
    for (const auto& engine : engines) {
        const EngineCounts counts = engine->counts();
        total.ring_drops += counts.ring_drops;
        total.socket_drops += counts.socket_drops;
        total.reflected += counts.reflected;
    }
    return total;
}

std::string Rig::describe() const
{
    std::string text = engines[0]->facts().description;
    if (cpus.threads() > 1)
        text += fmt::format(", {} threads", cpus.threads());
    return steering_.empty() ? text : text + "; " + steering_;
}

CommonOptions as_client(CommonOptions common, const Address& peer)
{
    common.engine.peer = Peer{.address = peer, .port = common.port};
    return common;
}

CommonOptions as_server(CommonOptions common)
{
    common.engine.plan.udp_port = common.port;
    return common;
}

} // namespace wirelat
