// SPDX-License-Identifier: MIT
#include "trace/verdict/losses.hpp"

#include "user/system/text.hpp"

namespace wirelat {
namespace {

bool is_from_qdisc(const std::string& reason)
{
    return reason.starts_with("QDISC_") || reason.starts_with("FQ_") || reason.starts_with("CAKE_");
}

/// TCP also drops what it has no use for, such as a segment that came twice.
bool is_loss(const DropKind& kind, bool is_tcp)
{
    return !is_tcp || is_from_qdisc(kind.reason) || kind.reason == "CPU_BACKLOG" ||
           kind.reason == "NETFILTER_DROP";
}

/// The packets of the shown flows that a kernel dropped, by its reason and whom they were for.
std::map<std::pair<std::string, Role>, uint64_t> count_drops(const Evidence& evidence)
{
    std::map<std::tuple<bool, std::string, std::string, uint16_t>, Role> ways;
    for (const Dialogue& dialogue : evidence.dialogues) {
        const std::string client = to_text(dialogue.client.address);
        const std::string server = to_text(dialogue.server.address);
        ways[{dialogue.is_tcp, client, server, dialogue.server.port}] = Role::server;
        ways[{dialogue.is_tcp, server, client, dialogue.client.port}] = Role::client;
    }

    std::map<std::pair<std::string, Role>, uint64_t> drops;
    for (const RecordingReader& recording : evidence.recordings) {
        for (const auto& [kind, packets] : recording.accounts().drops) {
            const bool is_tcp = lower_case(kind.protocol) == "tcp";
            const auto way = ways.find({is_tcp, kind.source, kind.destination, kind.port});
            if (way != ways.end() && is_loss(kind, is_tcp))
                drops[{kind.reason, way->second}] += packets;
        }
    }
    return drops;
}

/// The sampled datagrams that vanished, less all that a recorder may have overlooked.
uint64_t count_vanished(const Evidence& evidence)
{
    uint64_t vanished = 0;
    for (const Dialogue& dialogue : evidence.dialogues)
        vanished += dialogue.vanished;
    for (const RecordingReader& recording : evidence.recordings) {
        if (recording.is_damaged())
            return 0;
        for (const auto& [name, count] : recording.accounts().gaps)
            if (name != gap::never_queued.name && name != gap::no_send_call.name)
                vanished -= std::min(vanished, count);
    }
    return vanished;
}

} // namespace

void add_losses(std::vector<Charge>& charges, const Profile& profile, const Evidence& evidence)
{
    const auto is_charged = [&](Fault fault) {
        return std::ranges::any_of(
            charges, [&](const Charge& charge) { return charge.blame.fault == fault; });
    };
    const auto charge = [&](const Blame& blame, uint64_t lost, double came) {
        const double share = static_cast<double>(lost) / (static_cast<double>(lost) + came);
        if (lost >= least_incidents && share >= least_incident_share && !is_charged(blame.fault))
            charges.push_back({blame, Harm::loss, share, 0});
    };

    double sampled = 0;
    for (const Dialogue& dialogue : evidence.dialogues)
        sampled += static_cast<double>(dialogue.messages);
    // The kernel counts every drop, sampled or not.
    const double all = sampled * static_cast<double>(profile.total.count()) /
                       static_cast<double>(std::max<uint64_t>(profile.count, 1));

    const auto counted = count_drops(evidence);
    std::vector<std::pair<std::pair<std::string, Role>, uint64_t>> drops(counted.begin(),
                                                                         counted.end());
    std::ranges::sort(drops, std::greater{}, [](const auto& drop) { return drop.second; });
    uint64_t vanished = count_vanished(evidence);
    for (const auto& [kind, packets] : drops) {
        const auto& [reason, receiver] = kind;
        if (reason == "SOCKET_RCVBUFF") {
            vanished -= std::min(vanished, packets);
            // A reader that is kept off its CPU overflows too, through no fault of its own.
            if (!is_charged(Fault::cpu_held) && !is_charged(Fault::cgroup_throttle))
                charge({Fault::slow_reader, receiver}, packets, all);
        } else if (!is_from_qdisc(reason) || !is_charged(Fault::qdisc)) {
            charge({Fault::packet_loss, std::nullopt, reason}, packets, all);
        }
    }
    charge({Fault::packet_loss}, vanished, sampled);
}

} // namespace wirelat
